/* Notes it in the process's own memory, from which it is set again after a restart. */
#include "image/process/process.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arch/processor.h"
#include "base/clock.h"
#include "base/os/io.h"
#include "image/files/inherited.h"
#include "image/image.h"
#include "image/process/guards.h"
#include "image/process/own_limits.h"
#include "image/threads/libc_insides.h"
#include "image/wrappers/proc_path.h"

enum leadership {
    LEADS_NOTHING,
    LEADS_GROUP,
    LEADS_SESSION,
};

static enum leadership given_leadership; /* by the launcher */
static enum leadership own_leadership;
static struct prctl_mm_map layout;
static mode_t creation_mask;

/* glibc loads it when a thread first exits or is cancelled. After a restart on another system, it
 * would find one that is made for another glibc. A static program has no loader, and its own. */
static void load_unwinder(void)
{
    static atomic_bool is_loaded;
    if (!atomic_exchange(&is_loaded, true) && getauxval(AT_BASE) && !dlopen(LIBGCC_S_SO, RTLD_NOW))
        dlerror();
}

enum fsp_status fsp_process_probe(void)
{
    unsigned size;
    if (prctl(PR_SET_MM, PR_SET_MM_MAP_SIZE, &size, 0, 0) != 0)
        return fsp_fail(FSP_UNSUPPORTED,
                        "checkpoints need prctl(PR_SET_MM_MAP), from a kernel with "
                        "CONFIG_CHECKPOINT_RESTORE: %m");
    load_unwinder();
    return fsp_libc_prove();
}

static bool is_tolerated(void *context, pid_t child)
{
    *(pid_t *)context = child;
    return fsp_is_inherited_child(child);
}

enum fsp_status fsp_image_check_children(void)
{
    pid_t child = 0;
    if (!fsp_each_child(is_tolerated, &child) || fsp_is_inherited_child(child))
        return FSP_OK;
    char name[32];
    fsp_read_text(name, sizeof name, "/proc/%d/comm", child);
    return fsp_fail(FSP_UNSUPPORTED, "cannot save the child process %d (%.*s)", child,
                    (int)strcspn(name, "\n"), name);
}

static enum leadership leadership_now(void)
{
    return getsid(0) == getpid()   ? LEADS_SESSION
           : getpgrp() == getpid() ? LEADS_GROUP
                                   : LEADS_NOTHING;
}

__attribute__((constructor(101))) static void note_given_leadership(void)
{
    given_leadership = leadership_now();
}

static void note_leadership(void)
{
    if (leadership_now() > given_leadership)
        own_leadership = leadership_now();
}

/* A program that made itself a group may signal that, and must not hit the launcher's instead. */
static void restore_leadership(void)
{
    note_given_leadership();
    if (own_leadership == LEADS_SESSION)
        setsid();
    else if (own_leadership == LEADS_GROUP)
        setpgid(0, 0);
}

static enum fsp_status note_layout(void)
{
    char text[2048];
    fsp_read_text(text, sizeof text, FSP_PROC "stat");
    uint64_t fields[52] = {0}; /* numbered as in proc(5) */
    char *rest = strrchr(text, ')');
    if (!rest)
        return fsp_fail(FSP_FAILED, "cannot read " FSP_PROC "stat");
    rest += strlen(") S");
    for (size_t field = 4; field < FSP_COUNT_OF(fields); field++)
        fields[field] = strtoull(rest, &rest, 10);
    layout = (struct prctl_mm_map){
        .start_code = fields[26],
        .end_code = fields[27],
        .start_stack = fields[28],
        .start_data = fields[45],
        .end_data = fields[46],
        .start_brk = fields[47],
        .brk = (uint64_t)FSP_KERNEL(SYS_brk, 0),
        .arg_start = fields[48],
        .arg_end = fields[49],
        .env_start = fields[50],
        .env_end = fields[51],
        .exe_fd = UINT32_MAX,
    };
    return FSP_OK;
}

static enum fsp_status describe(struct fsp_description *description)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    description->process.saved_at = now.tv_sec * FSP_SECOND + now.tv_nsec;

    char command[FSP_IMAGE_NAME_SIZE];
    const size_t length = fsp_read_text(command, sizeof command, FSP_PROC "cmdline");
    for (size_t i = 0; i + 1 < length; i++)
        command[i] = command[i] ?: ' ';
    FSP_TRY(fsp_describe_text(description, command, &description->process.command));

    char features[FSP_CPU_FEATURES_SIZE];
    fsp_cpu_features(features);
    return fsp_describe_text(description, features, &description->process.cpu_features);
}

enum fsp_status fsp_process_note(struct fsp_description *description)
{
    FSP_TRY(fsp_image_check_children());
    FSP_TRY(note_layout());
    FSP_TRY(fsp_guards_note());
    fsp_limits_note();
    fsp_executable_note();
    note_leadership();
    creation_mask = umask(0);
    umask(creation_mask);
    FSP_TRY(fsp_processor_note());
    return describe(description);
}

enum fsp_status fsp_process_restore(void)
{
    if (prctl(PR_SET_MM, PR_SET_MM_MAP, &layout, sizeof layout, 0) != 0)
        return fsp_fail(FSP_FAILED, "cannot tell the kernel where the program's heap is: %m");
    FSP_TRY(fsp_guards_restore());
    fsp_limits_restore();
    restore_leadership();
    umask(creation_mask);
    return fsp_processor_adapt();
}
