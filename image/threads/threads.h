/* Stops threads in a signal handler, and starts them there again after a restart. The signal frame
 * on each thread's stack holds its registers and its mask. */
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include "base/arch/processor.h"

/* What the kernel knows of a thread. It lies on that thread's stack. */
struct fsp_thread {
    struct fsp_registers registers;
    uintptr_t pointer;
    pthread_t handle;
    pid_t id;     /* when it was stopped */
    pid_t new_id; /* after a restart */
    long cleared_at_exit;
    long robust_list;
    long robust_list_size;
    int64_t cpu_time;
    struct rusage usage;
    uint64_t pending; /* signals */
    char name[16];
    const ucontext_t *context; /* null for the thread that saves */

    struct fsp_thread *next;
    _Atomic uint32_t order; /* from the thread that stopped it */
};

enum fsp_status fsp_threads_freeze(void);
void fsp_threads_thaw(void);

/* Whether a freeze could stop this thread just now. It only looks. */
enum fsp_status fsp_threads_survey(int thread);

/* Makes a system call on every thread, unless it fails on the caller's, whose result this gives. */
enum fsp_status fsp_threads_call_on_all(const struct fsp_system_call *call, long *result);

/* Fills in all but the registers of the thread that saves, which must have frozen the others. */
enum fsp_status fsp_threads_note(struct fsp_thread *saver, uint32_t *count);

/* After that, as often as need be: notes what is pending for each thread. */
enum fsp_status fsp_threads_note_signals(void);

/* On the restorer's thread, which becomes the main one. */
_Noreturn void fsp_threads_recreate(void);

/* On the thread that saved, once it runs again. Returns when all are back and frozen, and says
 * whether the restorer's thread has left its stack. */
bool fsp_threads_await_recreated(void);

/* Those that were pending for single threads. The caller then has its own mask back. */
enum fsp_status fsp_threads_resend_signals(void);

/* The id that a restart has given to a thread, or zero. */
pid_t fsp_threads_new_id(pid_t id);
