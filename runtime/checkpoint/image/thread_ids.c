/* Each thread keeps its real id in its own storage, which libc clears when it reuses a stack. */
#include "runtime/checkpoint/image/thread_ids.h"

#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/checkpoint/image/processor.h"

enum {
    ID_LIMIT = 1 << 22, /* no kernel gives out this one or any above it */

    /* Bits of a glibc mutex's kind, which static initialisers have made part of its ABI. */
    ROBUST = 16,
    PRIORITY_INHERITING = 32,
};

struct alias {
    pid_t id;
    pid_t name; /* libc gives the child of a fork a new one, which needs no alias */
};

static FSP_THREAD_LOCAL volatile struct alias own_alias;
static _Atomic uintptr_t name_offset;
static atomic_bool restarted;
static _Atomic pid_t next_unused_name = ID_LIMIT;
static atomic_int robust_mutexes;
static atomic_int inheriting_mutexes;

volatile pid_t *fsp_thread_name(pthread_t thread)
{
    return (pid_t *)(thread + name_offset);
}

pid_t fsp_thread_changed_id(pthread_t thread)
{
    if (!restarted)
        return 0;
    /* This variable lies at the same distance from every thread's descriptor. */
    const volatile struct alias *alias =
        (void *)(thread + ((uintptr_t)&own_alias - pthread_self()));
    return *fsp_thread_name(thread) == alias->name && alias->id != alias->name ? alias->id : 0;
}

/* libc has the kernel clear the name when the thread exits. */
void fsp_thread_id_note(void)
{
    uintptr_t cleared = 0;
    FSP_KERNEL(SYS_prctl, PR_GET_TID_ADDRESS, (long)&cleared);
    if (cleared - pthread_self() < 4096)
        name_offset = cleared - pthread_self();
}

void fsp_thread_id_restore(void)
{
    own_alias = (struct alias){gettid(), *fsp_thread_name(pthread_self())};
    restarted = true;
}

bool fsp_thread_names_may_clash(void)
{
    return restarted;
}

void fsp_thread_take_unused_name(void)
{
    own_alias = (struct alias){gettid(), next_unused_name++};
    *fsp_thread_name(pthread_self()) = own_alias.name;
}

void fsp_count_kernel_mutex(const pthread_mutex_t *mutex, int change)
{
    const int kind = mutex->__data.__kind;
    if (kind > 0 && kind & ROBUST)
        robust_mutexes += change;
    else if (kind > 0 && kind & PRIORITY_INHERITING)
        inheriting_mutexes += change;
}

enum fsp_status fsp_thread_ids_check(void)
{
    if (robust_mutexes > 0 || inheriting_mutexes > 0)
        return fsp_fail(FSP_UNSUPPORTED,
                        "cannot save a %s mutex: the kernel knows its owner by an "
                        "id that a restart changes",
                        robust_mutexes > 0 ? "robust" : "priority-inheritance");
    return FSP_OK;
}
