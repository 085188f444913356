/* base/arch/processor.h for aarch64. */
#include "base/arch/processor.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/arch/aarch64/keys.h"
#include "base/arch/cpu.h"

extern FSP_HIDDEN const char fsp_after_resumed_call[];

/* It takes no system call, so the script runner knows this number itself. */
#define SET_THREAD_POINTER 4095
#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)

/* clang-format off */
__asm__(
    ".pushsection .text\n"
    ".macro label name\n"
    "    .globl \\name; .hidden \\name; \\name:\n"
    ".endm\n"
    ".macro function name\n"
    "    .p2align 4; .type \\name, %function; label \\name\n"
    ".endm\n"
    ".macro system_call record\n"
    "    ldp x4, x5, [\\record, #40]; ldp x2, x3, [\\record, #24]\n"
    "    ldr x8, [\\record];          ldp x0, x1, [\\record, #8]\n"
    "    svc #0\n"
    ".endm\n"
    ".macro kept_registers move, record\n"
    "    \\move x19, x20, [\\record, #0];   \\move x21, x22, [\\record, #16]\n"
    "    \\move x23, x24, [\\record, #32];  \\move x25, x26, [\\record, #48]\n"
    "    \\move x27, x28, [\\record, #64];  \\move x29, x30, [\\record, #80]\n"
    "    \\move d8, d9, [\\record, #96];    \\move d10, d11, [\\record, #112]\n"
    "    \\move d12, d13, [\\record, #128]; \\move d14, d15, [\\record, #144]\n"
    "    \\move x10, x11, [\\record, #160]\n" /* sp and fpcr */
    ".endm\n"

    "function fsp_call_kernel\n"
    "    .cfi_startproc\n"
    "    system_call x0\n"
    "    ret\n"
    "    .cfi_endproc\n"

    "function fsp_call_kernel_resumed\n"
    "    .cfi_startproc\n"
    "    system_call x0\n"
    "label fsp_after_resumed_call\n"
    "    ret\n"
    "    .cfi_endproc\n"

    "function fsp_registers_save\n"
    "    mov x10, sp; mrs x11, fpcr\n"
    "    kept_registers stp, x0\n"
    "    mov w0, #0\n"
    "    ret\n"

    "function fsp_registers_resume\n"
    "    mov x9, x0; msr tpidr_el0, x1\n"
    ".Lresume:\n"
    "    kept_registers ldp, x9\n"
    "    mov sp, x10; msr fpcr, x11\n"
    "    mov w0, #1\n"
    "    ret\n"

    "function fsp_registers_resume_in_new_thread\n"
    "    mov x9, x0; mov x3, x1; ldr x1, [x9, #160]\n"
    /* CLONE_VM, FS, FILES, SIGHAND, THREAD, SYSVSEM and SETTLS */
    "    mov x0, #0x0f00; movk x0, #0xd, lsl #16\n"
    "    mov x8, #" TEXT(SYS_clone) "\n"
    "    svc #0\n"
    "    cbz x0, .Lresume\n"
    "    ret\n"

    /* Unwinders know a signal frame by these very bytes, and must find no function before them. */
    "    nop\n"
    "function fsp_return_from_signal\n"
    "    mov x8, #" TEXT(SYS_rt_sigreturn) "\n"
    "    svc #0\n"

    "function fsp_script_runner_start\n"
    "    mov x19, x0; mov x20, x1; mov sp, x2; mov x21, x3; mov x22, x4\n"
    "1:  mov x9, x19; ldp x8, x0, [x19], #56\n"
    "    tbnz x8, #63, 3f\n"
    "    cmp x8, #" TEXT(SET_THREAD_POINTER) "\n"
    "    b.eq 2f\n"
    "    system_call x9\n"
    "    cmn x0, #4095\n"
    "    b.lo 1b\n"
    "    mov x19, x20; add x20, x20, #56\n"
    "    b 1b\n"
    "2:  msr tpidr_el0, x0\n"
    "    b 1b\n"
    "3:  mov x0, x22\n"
    "    blr x21\n"
    "label fsp_script_runner_end\n"
    ".purgem label; .purgem function; .purgem system_call; .purgem kept_registers\n"
    ".popsection\n");
/* clang-format on */

/* Instructions, without their operands */
#define SVC 0xd4000001U
#define RET 0xd65f03c0U
#define BRANCH 0x14000000U
#define MOVE_TO_X8 0xd2800008U
#define LOAD_X16_FROM_AFTER_NEXT 0x58000050U
#define BRANCH_TO_X16 0xd61f0200U

const uint32_t fsp_rseq_signature = 0xd428bc00;

uintptr_t fsp_thread_pointer(void)
{
    return (uintptr_t)__builtin_thread_pointer();
}

struct fsp_system_call fsp_call_to_set_thread_pointer(uintptr_t thread_pointer)
{
    return (struct fsp_system_call){SET_THREAD_POINTER, {(long)thread_pointer}};
}

uintptr_t fsp_context_address(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

/* The kernel reads the mask before it objects to the rest. */
static bool is_readable(const void *bytes)
{
    return FSP_KERNEL(SYS_rt_sigprocmask, -1, (long)bytes, 0, sizeof(uint64_t)) != -EFAULT;
}

bool fsp_context_ended_call(const ucontext_t *context, struct fsp_system_call *call, long *result)
{
    const uint32_t *last = (const uint32_t *)context->uc_mcontext.pc - 1;
    if (!is_readable(last) || *last != SVC)
        return false;
    const unsigned long long *x = context->uc_mcontext.regs;
    *result = (long)x[0];
    *call = (struct fsp_system_call){
        (int)x[8], {0, (long)x[1], (long)x[2], (long)x[3], (long)x[4], (long)x[5]}};
    return true;
}

bool fsp_context_is_in_resumed_call(const ucontext_t *context)
{
    return fsp_context_address(context) == (uintptr_t)fsp_after_resumed_call;
}

void fsp_context_set_result(ucontext_t *context, long result)
{
    context->uc_mcontext.regs[0] = (uint64_t)result;
}

/* After its general registers, a signal frame has a list of records. The kernel's header for them
 * is too old on many systems. */
struct record {
    uint32_t kind;
    uint32_t size;
    union {
        struct {
            uint16_t vector_length;
            uint16_t flags;
        };
        struct record *more;
    };
};

enum {
    END_RECORD = 0,
    MORE_RECORD = 0x45585401,
    FAULT_RECORD = 0x45535201, /* which a return ignores, whatever its size */
    SVE_RECORD = 0x53564501,
    MATRIX_RECORD = 0x54366345,
    MATRIX_POINTER_RECORD = 0x54504902,
    SHADOW_STACK_RECORD = 0x47435300,

    IS_STREAMING = 1,
    GET_SME_LENGTH = 64, /* PR_SME_GET_VL */
};

/* Where a layout has the lengths of vectors, in bytes. */
enum {
    SVE_PART,
    SME_PART
};

static struct record *first_record(const ucontext_t *context)
{
    return (struct record *)(uintptr_t)context->uc_mcontext.__reserved;
}

static struct record *next_record(struct record *record)
{
    return record->kind == MORE_RECORD ? record->more : (void *)((char *)record + record->size);
}

#define FOR_EACH_RECORD(record, context)                                            \
    for (struct record *record = first_record(context); record->kind != END_RECORD; \
         record = next_record(record))

/* Zero if the processor has no such vectors. */
static uint16_t vector_length(long request)
{
    const long result = FSP_KERNEL(SYS_prctl, request);
    return result < 0 ? 0 : (uint16_t)(result & PR_SVE_VL_LEN_MASK);
}

const char *fsp_context_unsaved_registers(const ucontext_t *context)
{
    FOR_EACH_RECORD(record, context) {
        if ((record->kind == MATRIX_RECORD && record->size > sizeof *record) ||
            (record->kind == SVE_RECORD && record->flags & IS_STREAMING))
            return "SME";
        if (record->kind == SVE_RECORD && record->vector_length != vector_length(PR_SVE_GET_VL))
            return "SVE vectors of another length than the rest of the process";
        if (record->kind == SHADOW_STACK_RECORD)
            return "a guarded control stack";
    }
    return NULL;
}

struct fsp_vector_layout fsp_vector_layout_here(void)
{
    return (struct fsp_vector_layout){.parts = {[SVE_PART].size = vector_length(PR_SVE_GET_VL),
                                                [SME_PART].size = vector_length(GET_SME_LENGTH)}};
}

/* The kernel would kill a thread for a record of vectors that it does not have, even of unused
 * ones. The lowest 128 bits of each register are in a record of their own. */
void fsp_context_return_converted(ucontext_t *context, const struct fsp_vector_layout *then,
                                  const struct fsp_vector_layout *now)
{
    (void)then;
    FOR_EACH_RECORD(record, context)
        if ((record->kind == SVE_RECORD && record->vector_length != now->parts[SVE_PART].size) ||
            record->kind == MATRIX_RECORD || record->kind == MATRIX_POINTER_RECORD)
            record->kind = FAULT_RECORD;
    __asm__ volatile("mov sp, %0; b fsp_return_from_signal" ::"r"((siginfo_t *)context - 1)
                     : "memory");
    __builtin_unreachable();
}

static uint16_t noted_length;
static void (*after_reinstating)(enum fsp_status);

enum fsp_status fsp_processor_note(void)
{
    noted_length = vector_length(PR_SVE_GET_VL);
    return fsp_keys_note();
}

/* Vectors that are too short have been refused already, unless the user vouched for the program. */
static void reinstate_vector_length(enum fsp_status status)
{
    if (status == FSP_OK && noted_length && vector_length(PR_SVE_GET_VL) > noted_length &&
        FSP_KERNEL(SYS_prctl, PR_SVE_SET_VL, noted_length) != noted_length)
        status =
            fsp_fail(FSP_UNSUPPORTED, "this CPU has no SVE vectors of %d bits", 8 * noted_length);
    FSP_KERNEL(SYS_prctl, PR_SVE_SET_VL, noted_length); /* the program may have lengthened them */
    after_reinstating(status);
}

void fsp_processor_reinstate(void (*then)(enum fsp_status))
{
    after_reinstating = then;
    fsp_keys_reinstate(reinstate_vector_length);
}

enum fsp_status fsp_processor_adapt(void)
{
    return FSP_OK;
}

static void write_code(char *code, const void *instructions, size_t size)
{
    memcpy(code, instructions, size);
    __builtin___clear_cache(code, code + size);
}

void fsp_write_near_jump(char *code, const char *target)
{
    const uint32_t branch = BRANCH | ((uint32_t)(target - code) >> 2 & 0x03ffffff);
    write_code(code, &branch, sizeof branch);
}

void fsp_write_jump_stub(char *stub, uintptr_t target)
{
    const uint32_t code[] = {LOAD_X16_FROM_AFTER_NEXT, BRANCH_TO_X16, (uint32_t)target,
                             (uint32_t)(target >> 32)};
    write_code(stub, code, sizeof code);
}

void fsp_write_system_call_stub(char *stub, long number)
{
    const uint32_t code[] = {MOVE_TO_X8 | (uint32_t)number << 5, SVC, RET};
    write_code(stub, code, sizeof code);
}

/* What compilers emit, libraries choose their routines by, or a signal frame has a record for: the
 * kernel's name, and its bit in AT_HWCAP or, from 64 on, in AT_HWCAP2. */
static const struct {
    const char *name;
    unsigned bit;
} features[] = {
    {"AES", 3},        {"PMULL", 4},        {"SHA1", 5},          {"SHA2", 6},
    {"CRC32", 7},      {"ATOMICS", 8},      {"FPHP", 9},          {"ASIMDHP", 10},
    {"ASIMDRDM", 12},  {"FCMA", 14},        {"LRCPC", 15},        {"SHA3", 17},
    {"ASIMDDP", 20},   {"SHA512", 21},      {"SVE", 22},          {"ASIMDFHM", 23},
    {"USCAT", 25},     {"ILRCPC", 26},      {"PACA", 30},         {"SVE2", 64 + 1},
    {"FRINT", 64 + 8}, {"SVEI8MM", 64 + 9}, {"SVEBF16", 64 + 12}, {"I8MM", 64 + 13},
    {"BF16", 64 + 14}, {"MTE", 64 + 18},    {"SME", 64 + 23},     {"CSSC", 64 + 34},
    {"MOPS", 64 + 43}, {"FPMR", 64 + 48},   {"POE", 64 + 63},
};

/* Vectors can be shortened to any power of two, so those lengths count as features too. */
void fsp_cpu_features(char names[FSP_CPU_FEATURES_SIZE])
{
    const uint64_t words[] = {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    *names = '\0';
    for (size_t i = 0; i < FSP_COUNT_OF(features); i++)
        if (words[features[i].bit / 64] >> features[i].bit % 64 & 1)
            names = stpcpy(stpcpy(names, features[i].name), " ");
    const unsigned longest = 8U * vector_length(PR_SVE_GET_VL);
    for (unsigned bits = 128; bits <= longest; bits += 128)
        if (bits == longest || !(bits & (bits - 1)))
            names += sprintf(names, "SVE%u ", bits);
}
