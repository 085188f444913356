/* libc has pointers into the vdso that the process started with, so that one stays, as plain
 * memory. A restart turns its entry points into jumps: to the new kernel's vdso, and for
 * clock_gettime to the function here that adds the offset. Until then the clocks cost nothing. */
#include "image/process/clocks.h"

#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/arch/abi.h"
#include "base/arch/cpu.h"
#include "base/arch/processor.h"
#include "base/clock.h"
#include "base/os/io.h"
#include "base/os/pid.h"
#include "image/threads/thread_ids.h"

static const clockid_t shifted_clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW,
                                           CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME,
                                           CLOCK_PROCESS_CPUTIME_ID};

static const struct {
    const char *name;
    long system_call;
} entries[] = {FSP_VDSO_FUNCTIONS};

/* The lowest bits of a negative clock. */
enum {
    EXACT_CPU_TIME = 2,
    DEVICE_CLOCK = 3,
    OF_A_THREAD = 4,
};

/* What tells one run of the kernel's clocks from another. */
struct epoch {
    char boot[40];
    char namespace_offsets[128];
};

struct vdso {
    char *base;
    size_t size;
};

typedef int clock_reader(clockid_t, struct timespec *);

static volatile int64_t offsets[CLOCK_BOOTTIME + 1];
static int64_t saved_times[CLOCK_BOOTTIME + 1];
static struct epoch saved_epoch;
static atomic_uint restarts;
static struct vdso first_vdso;
static struct vdso live_vdso;
static clock_reader *volatile read_kernel_clock;

static FSP_THREAD_LOCAL struct {
    clockid_t clock;
    struct timespec program;
    struct timespec kernel;
} deadline;

static bool is_cpu_clock(clockid_t clock)
{
    return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID ||
           (clock < 0 && (clock & 7) != DEVICE_CLOCK);
}

/* Zero for the caller. */
static pid_t owner_of(clockid_t clock)
{
    return clock < 0 ? ~(clock >> 3) : 0;
}

clockid_t fsp_clock_for_kernel(clockid_t clock)
{
    return clock < 0 && is_cpu_clock(clock) ? fsp_cpu_clock_of(fsp_task_id(owner_of(clock)), clock)
                                            : clock;
}

static int64_t thread_offset(pid_t name)
{
    const struct fsp_virtual_id *ids = fsp_virtual_id_of_thread(name);
    return ids ? ids->cpu_offset : 0;
}

/* A forked child's CPU clocks start from zero. */
static int64_t offset_of(clockid_t clock)
{
    if (!is_cpu_clock(clock))
        return (size_t)clock < FSP_COUNT_OF(offsets) ? offsets[clock] : 0;
    const pid_t owner = owner_of(clock);
    if (!fsp_is_restarted_process())
        return 0;
    if (clock == CLOCK_THREAD_CPUTIME_ID || clock & OF_A_THREAD)
        return thread_offset(owner ?: fsp_thread_own_name());
    return !owner || fsp_process_id(owner) == fsp_kernel_pid() ? offsets[CLOCK_PROCESS_CPUTIME_ID]
                                                               : 0;
}

static int ask_kernel(clockid_t clock, struct timespec *time)
{
    return (int)FSP_KERNEL(SYS_clock_gettime, clock, (long)time);
}

static int64_t kernel_time(clockid_t clock)
{
    struct timespec time = {0};
    ask_kernel(clock, &time);
    return fsp_nanoseconds(time);
}

static int read_program_clock(clockid_t clock, struct timespec *time)
{
    unsigned before;
    int result;
    int64_t offset;
    do {
        before = restarts;
        result = read_kernel_clock(clock < 0 ? fsp_clock_for_kernel(clock) : clock, time);
        offset = offset_of(clock);
    } while (before != restarts);
    if (result == 0 && offset != 0)
        *time = fsp_timespec(fsp_nanoseconds(*time) + offset);
    return result;
}

int64_t fsp_thread_cpu_time(pid_t id, pid_t name)
{
    return kernel_time(fsp_cpu_clock_of(id, OF_A_THREAD | EXACT_CPU_TIME)) + thread_offset(name);
}

int64_t fsp_thread_clock_offset(int64_t cpu_time)
{
    return cpu_time - kernel_time(CLOCK_THREAD_CPUTIME_ID);
}

bool fsp_clocks_are_shifted(void)
{
    return restarts > 0;
}

struct timespec fsp_time_for_kernel(clockid_t clock, const struct timespec *time)
{
    const int64_t offset = offset_of(clock);
    if (offset == 0 || (uint64_t)time->tv_sec > UINT32_MAX || (uint64_t)time->tv_nsec >= FSP_SECOND)
        return *time; /* for ever, or an error for the kernel to report */
    return fsp_timespec(FSP_MAX(fsp_nanoseconds(*time) - offset, 1));
}

void fsp_deadline_renew(void)
{
    unsigned before;
    do {
        before = restarts;
        deadline.kernel = fsp_time_for_kernel(deadline.clock, &deadline.program);
        atomic_signal_fence(memory_order_seq_cst);
    } while (before != restarts);
}

const struct timespec *fsp_deadline_for_kernel(clockid_t clock, const struct timespec *time)
{
    if (!time || clock == CLOCK_REALTIME)
        return time;
    deadline.clock = clock;
    deadline.program = *time;
    fsp_deadline_renew();
    return &deadline.kernel;
}

/* The file ends with its section headers. */
static struct vdso vdso_at(const void *base)
{
    const ElfW(Ehdr) *header = base;
    const size_t size = base ? header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr)) : 0;
    return (struct vdso){(char *)base, fsp_align_up(size, fsp_page_size())};
}

static char *find_symbol(struct vdso vdso, const char *name)
{
    if (!vdso.base)
        return NULL;
    const ElfW(Ehdr) *header = (const void *)vdso.base;
    const ElfW(Phdr) *segment = (const void *)(vdso.base + header->e_phoff);
    while (segment->p_type != PT_DYNAMIC)
        segment++;
    const void *tables[DT_SYMTAB + 1] = {0};
    for (const ElfW(Dyn) *item = (const void *)(vdso.base + segment->p_offset); item->d_tag; item++)
        if ((size_t)item->d_tag < FSP_COUNT_OF(tables))
            tables[item->d_tag] = vdso.base + item->d_un.d_ptr;

    const ElfW(Sym) *symbols = tables[DT_SYMTAB];
    if (!symbols)
        return NULL;
    /* Not every kernel has a hash table that counts them, but in each their names come next. */
    for (size_t i = 0; (const void *)&symbols[i + 1] <= tables[DT_STRTAB]; i++)
        if (strcmp((const char *)tables[DT_STRTAB] + symbols[i].st_name, name) == 0)
            return vdso.base + symbols[i].st_value;
    return NULL;
}

/* An entry point has room only for a near jump. Its stub goes at the end of the mapping, over
 * padding or section headers. */
static void redirect_first_vdso(void)
{
    if (!first_vdso.base)
        return;
    mprotect(first_vdso.base, first_vdso.size, PROT_READ | PROT_WRITE);
    for (size_t i = 0; i < FSP_COUNT_OF(entries); i++) {
        char *entry = find_symbol(first_vdso, entries[i].name);
        char *stub = first_vdso.base + first_vdso.size - (i + 1) * FSP_JUMP_STUB_SIZE;
        const char *live = find_symbol(live_vdso, entries[i].name);
        if (!entry)
            continue;
        if (entries[i].system_call == SYS_clock_gettime) {
            read_kernel_clock = live ? (clock_reader *)(uintptr_t)live : ask_kernel;
            fsp_write_jump_stub(stub, (uintptr_t)read_program_clock);
        } else if (live && entries[i].system_call != SYS_getrandom) { /* its state is private */
            fsp_write_jump_stub(stub, (uintptr_t)live);
        } else {
            fsp_write_system_call_stub(stub, entries[i].system_call);
        }
        fsp_write_near_jump(entry, stub);
    }
    mprotect(first_vdso.base, first_vdso.size, PROT_READ | PROT_EXEC);
}

static struct epoch epoch_now(void)
{
    struct epoch epoch = {0};
    fsp_read_text(epoch.boot, sizeof epoch.boot, "/proc/sys/kernel/random/boot_id");
    fsp_read_text(epoch.namespace_offsets, sizeof epoch.namespace_offsets,
                  "/proc/self/timens_offsets");
    return epoch;
}

__attribute__((constructor)) static void find_first_vdso(void)
{
    live_vdso = first_vdso = vdso_at((const void *)getauxval(AT_SYSINFO_EHDR));
}

bool fsp_clocks_are_read_at(uintptr_t address)
{
    return address - (uintptr_t)live_vdso.base < live_vdso.size ||
           address - (uintptr_t)first_vdso.base < first_vdso.size;
}

void fsp_clocks_note(void)
{
    saved_epoch = epoch_now();
    for (size_t i = 0; i < FSP_COUNT_OF(shifted_clocks); i++)
        saved_times[shifted_clocks[i]] =
            kernel_time(shifted_clocks[i]) + offsets[shifted_clocks[i]];
}

/* Under the same boot, time has simply passed. Otherwise each clock goes on from where it was. */
void fsp_clocks_restore(const void *vdso)
{
    const struct epoch epoch = epoch_now();
    const bool same_epoch = epoch.boot[0] && memcmp(&epoch, &saved_epoch, sizeof epoch) == 0;
    for (size_t i = 0; first_vdso.base && i < FSP_COUNT_OF(shifted_clocks); i++) {
        const clockid_t clock = shifted_clocks[i];
        const int64_t seamless = saved_times[clock] - kernel_time(clock);
        if (!same_epoch || clock == CLOCK_PROCESS_CPUTIME_ID || seamless > offsets[clock])
            offsets[clock] = seamless;
    }
    live_vdso = vdso_at(vdso);
    redirect_first_vdso();
    restarts++;
}
