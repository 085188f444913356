/* The stop signal, its handler, and the list of stopped threads. */
#include "image/threads/threads.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/critical.h"
#include "base/log.h"
#include "base/os/allocation.h"
#include "base/os/io.h"
#include "base/os/listing.h"
#include "base/os/pid.h"
#include "base/settings.h"
#include "base/sync.h"
#include "image/image.h"
#include "image/process/clocks.h"
#include "image/process/pending.h"
#include "image/process/signals.h"
#include "image/process/usage.h"
#include "image/threads/interrupted.h"
#include "image/threads/thread_ids.h"

#define PATIENCE (60 * FSP_SECOND)
#define PATIENCE_IF_DEAF (2 * FSP_SECOND)

/* Stands in for the list while no freeze is under way, so that a late signal stops nothing. */
#define RUNNING ((struct fsp_thread *)1)

enum {
    OUR_MARK = 0x46535021, /* in si_errno */
    MOST_IDS_USED_UP = 2048,
};

enum order {
    STAY,
    RUN_TASK,
    GO,
};

typedef enum fsp_status task_body(const struct fsp_thread *self, const void *argument);

/* What one stopped thread at a time does for the thread that stopped it. */
static struct {
    task_body *body;
    const void *argument;
    enum fsp_status status;
    const char *reason;
} task;

static _Atomic(struct fsp_thread *) stopped = RUNNING;
static FSP_THREAD_LOCAL bool has_frozen_others;
static _Atomic uint32_t arrivals;
static struct fsp_thread *saver;
static uint64_t savers_mask;
static pid_t saved_process;
static pid_t process_name;
static pid_t parent_name;
static struct fsp_vector_layout vector_layout;
static struct fsp_signal_action displaced[NSIG];
static uint64_t taken_signals;

static void note_self(struct fsp_thread *self)
{
    self->pointer = fsp_thread_pointer();
    self->handle = pthread_self();
    self->id = fsp_kernel_tid();
    FSP_KERNEL(SYS_prctl, PR_GET_TID_ADDRESS, (long)&self->cleared_at_exit);
    FSP_KERNEL(SYS_prctl, PR_GET_NAME, (long)self->name);
    FSP_KERNEL(SYS_get_robust_list, 0, (long)&self->robust_list, (long)&self->robust_list_size);
    self->usage = fsp_usage_of(RUSAGE_THREAD);
}

static void restore_self(struct fsp_thread *self)
{
    const struct fsp_system_call rseq = fsp_call_for_rseq(true);
    fsp_call_kernel(&rseq);
    FSP_KERNEL(SYS_set_tid_address, self->cleared_at_exit);
    FSP_KERNEL(SYS_set_robust_list, self->robust_list, self->robust_list_size);
    FSP_KERNEL(SYS_prctl, PR_SET_NAME, (long)self->name);
    if (self->context)
        FSP_KERNEL(SYS_sigaltstack, (long)&self->context->uc_stack);
    struct fsp_virtual_id *ids = fsp_thread_id_restore();
    ids->cpu_offset = fsp_thread_clock_offset(self->cpu_time);
    ids->usage_offset = fsp_usage_offset(RUSAGE_THREAD, &self->usage);
    self->new_id = fsp_kernel_tid();
}

static void arrive(void)
{
    arrivals++;
    fsp_futex_wake_all(&arrivals);
}

static bool join_list(struct fsp_thread *self)
{
    self->next = stopped;
    while (self->next != RUNNING)
        if (atomic_compare_exchange_weak(&stopped, &self->next, self))
            return true;
    return false;
}

static void await_release(struct fsp_thread *self)
{
    arrive();
    for (enum order order; (order = self->order) != GO;) {
        if (order == STAY) {
            fsp_futex_wait(&self->order, STAY, FSP_FOREVER);
            continue;
        }
        task.status = task.body(self, task.argument);
        task.reason = fsp_reason();
        self->order = STAY;
        fsp_futex_wake_all(&self->order);
    }
}

static enum fsp_status run_on(struct fsp_thread *thread, task_body *body, const void *argument)
{
    if (!thread->context)
        return body(thread, argument);
    task.body = body;
    task.argument = argument;
    thread->order = RUN_TASK;
    fsp_futex_wake_all(&thread->order);
    while (thread->order == RUN_TASK)
        fsp_futex_wait(&thread->order, RUN_TASK, FSP_FOREVER);
    return task.status == FSP_OK ? FSP_OK : fsp_fail(task.status, "%s", task.reason);
}

static FSP_NOINLINE void stop_here(struct fsp_thread *self)
{
    if (fsp_registers_save(&self->registers)) {
        restore_self(self);
        await_release(self);
        fsp_deadline_renew();
    } else if (join_list(self)) {
        await_release(self);
    }
}

static bool send_stop_signal(pid_t thread, int number, uintptr_t hint)
{
    siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE, .si_errno = OUR_MARK};
    info.si_ptr = (void *)hint;
    return FSP_KERNEL(SYS_rt_tgsigqueueinfo, fsp_kernel_pid(), thread, number, (long)&info) !=
           -EAGAIN;
}

static FSP_THREAD_LOCAL int deferred_signal;

/* A thread that does little but write would never be found outside a critical section. */
static void stop_self(void)
{
    send_stop_signal((pid_t)FSP_KERNEL(SYS_gettid, 0), deferred_signal, 0);
}

static void on_stop_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code != SI_QUEUE || info->si_errno != OUR_MARK) {
        if ((uintptr_t)displaced[number].handler > (uintptr_t)SIG_IGN)
            displaced[number].handler(number, info, context);
        return;
    }
    if (fsp_critical.depth > 0) {
        deferred_signal = number;
        fsp_critical.deferred = stop_self;
        return;
    }
    const int saved_errno = errno;
    const struct fsp_vector_layout layout = vector_layout;
    const struct fsp_interrupted interrupted =
        fsp_interrupted_note(context, (uintptr_t)info->si_ptr);
    if (!fsp_ids_put_off_stop() &&
        !fsp_clocks_are_read_at(fsp_context_address(context))) { /* or it is asked again */
        struct fsp_thread self = {.context = context};
        fsp_forbid_allocation();
        note_self(&self);
        stop_here(&self);
        fsp_allow_allocation();
    }
    fsp_interrupted_finish(&interrupted, context);
    errno = saved_errno;
    if (memcmp(&layout, &vector_layout, sizeof layout) != 0)
        fsp_context_return_converted(context, &layout, &vector_layout);
}

void fsp_image_overlook_signal(void *context)
{
    const struct fsp_vector_layout layout = fsp_vector_layout_here();
    const struct fsp_interrupted interrupted = fsp_interrupted_note(context, 0);
    fsp_interrupted_finish(&interrupted, context);
    const struct fsp_vector_layout now = fsp_vector_layout_here();
    if (memcmp(&layout, &now, sizeof layout) != 0)
        fsp_context_return_converted(context, &layout, &now);
}

/* The handler stays, since a signal may arrive after the thaw. */
static enum fsp_status install_handler(int number)
{
    const struct fsp_signal_action ours = fsp_signal_action_for(on_stop_signal);
    struct fsp_signal_action before;
    if (fsp_signal_exchange_action(number, NULL, &before) && before.handler != on_stop_signal)
        displaced[number] = before;
    taken_signals |= fsp_signal_bit(number);
    return fsp_signal_exchange_action(number, &ours, NULL)
               ? FSP_OK
               : fsp_fail(FSP_FAILED, "cannot handle signal %d", number);
}

static struct fsp_thread *find_stopped(pid_t id)
{
    struct fsp_thread *thread = stopped;
    while (thread && thread->id != id)
        thread = thread->next;
    return thread;
}

static uint32_t count_stopped(void)
{
    uint32_t count = 0;
    for (const struct fsp_thread *thread = stopped; thread; thread = thread->next)
        count++;
    return count;
}

struct freeze {
    int signal;
    int64_t waited;
};

static enum fsp_status give_up_on(int thread, const char *status, const char *why)
{
    const char *name = fsp_field(status, "Name:");
    return fsp_fail(FSP_UNSUPPORTED, "cannot stop thread %d (%.*s): it %s", thread,
                    (int)strcspn(name, "\n"), name, why);
}

/* Other threads block every signal only briefly, as in a handler. */
static enum fsp_status check_hearing(int thread, const char *status, int number)
{
    const uint64_t both = fsp_signal_bit(number) | fsp_signal_bit(FSP_LIBC_SIGNAL);
    if ((fsp_number_field(status, "SigBlk:", 16) & both) == both &&
        *fsp_field(status, "State:") != 'Z')
        return give_up_on(thread, status, "blocks every signal, even libc's own");
    return FSP_OK;
}

enum fsp_status fsp_threads_survey(int thread)
{
    int number;
    char status[FSP_STATUS_SIZE];
    FSP_TRY(fsp_stop_signal(&number));
    fsp_read_text(status, sizeof status, "/proc/self/task/%d/status", thread);
    return check_hearing(thread, status, number);
}

/* A thread that blocks the chosen signal gets libc's, which it cannot block through libc. One that
 * is sent a signal twice just runs the handler twice. */
static enum fsp_status ask_to_stop(void *context, int thread)
{
    const struct freeze *freeze = context;
    char status[FSP_STATUS_SIZE];
    if (thread == fsp_kernel_tid() || find_stopped(thread) ||
        !fsp_read_text(status, sizeof status, "/proc/self/task/%d/status", thread) ||
        *fsp_field(status, "State:") == 'Z')
        return FSP_OK;

    const uint64_t blocked = fsp_number_field(status, "SigBlk:", 16);
    const int number = blocked & fsp_signal_bit(freeze->signal) ? FSP_LIBC_SIGNAL : freeze->signal;
    if (fsp_number_field(status, "SigPnd:", 16) & fsp_signal_bit(number)) {
        if (freeze->waited > PATIENCE_IF_DEAF && *fsp_field(status, "State:") == 'S' &&
            !find_stopped(thread))
            FSP_TRY(check_hearing(thread, status, freeze->signal));
    } else {
        if (number != freeze->signal)
            FSP_TRY(install_handler(number));
        if (!send_stop_signal(thread, number, fsp_interrupted_hint(thread)))
            return give_up_on(thread, status, "cannot be sent a signal; raise `ulimit -i`");
    }
    return freeze->waited > PATIENCE ? give_up_on(thread, status, "has not answered in a minute")
                                     : FSP_OK;
}

/* Stopped threads start no others, so it matters that they are counted first. */
static bool all_are_stopped(void)
{
    const uint32_t count = count_stopped();
    char status[FSP_STATUS_SIZE];
    fsp_read_text(status, sizeof status, "/proc/self/status");
    const bool main_has_exited = *fsp_field(status, "State:") == 'Z';
    return fsp_number_field(status, "Threads:", 10) == count + 1 + main_has_exited;
}

enum fsp_status fsp_threads_freeze(void)
{
    struct freeze freeze = {0};
    FSP_TRY(fsp_stop_signal(&freeze.signal));
    FSP_TRY(install_handler(freeze.signal));
    vector_layout = fsp_vector_layout_here();
    /* Another thread's freeze stops this one meanwhile. */
    for (struct fsp_thread *none = RUNNING; !atomic_compare_exchange_strong(&stopped, &none, NULL);
         none = RUNNING)
        fsp_futex_wait(&arrivals, arrivals, FSP_MILLISECOND);
    has_frozen_others = true;
    fsp_forbid_allocation();

    /* Time is counted in pauses, so a process that was itself suspended does not give up. */
    for (int64_t pause = 50 * FSP_MICROSECOND; !all_are_stopped();) {
        const uint32_t before = arrivals;
        const enum fsp_status status = fsp_each_number("/proc/self/task", ask_to_stop, &freeze);
        if (status != FSP_OK) {
            fsp_threads_thaw();
            return status;
        }
        fsp_futex_wait(&arrivals, before, pause);
        freeze.waited = arrivals == before ? freeze.waited + pause : 0;
        pause = FSP_MIN(50 * FSP_MICROSECOND + freeze.waited / 64, 10 * FSP_MILLISECOND);
    }
    return FSP_OK;
}

void fsp_threads_thaw(void)
{
    if (!has_frozen_others)
        return;
    has_frozen_others = false;
    fsp_allow_allocation();
    struct fsp_thread *thread = atomic_exchange(&stopped, RUNNING);
    while (thread) {
        struct fsp_thread *next = thread->next; /* once released, its stack is its own again */
        thread->order = GO;
        fsp_futex_wake_all(&thread->order);
        thread = next;
    }
}

static enum fsp_status make_call(const struct fsp_thread *self, const void *call)
{
    return fsp_call_kernel(call) >= 0
               ? FSP_OK
               : fsp_fail(FSP_FAILED, "it fails for thread %d (%s)", self->id, self->name);
}

/* A handler that ran on this thread meanwhile could wait for a frozen one. */
enum fsp_status fsp_threads_call_on_all(const struct fsp_system_call *call, long *result)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    enum fsp_status status = fsp_threads_freeze();
    if (status == FSP_OK && (*result = fsp_call_kernel(call)) >= 0)
        for (struct fsp_thread *thread = stopped; thread && status == FSP_OK; thread = thread->next)
            status = run_on(thread, make_call, call);
    fsp_threads_thaw();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static enum fsp_status note_pending(const struct fsp_thread *self, const void *unused)
{
    (void)unused;
    return fsp_pending_note(self->id, self->pending & fsp_signals_with_details(self->id));
}

static enum fsp_status restore_pending(const struct fsp_thread *self, const void *unused)
{
    (void)unused;
    fsp_signals_resend(self->pending, self->new_id);
    return fsp_pending_restore(self->id);
}

enum fsp_status fsp_threads_note(struct fsp_thread *self, uint32_t *count)
{
    if (stopped == RUNNING)
        return fsp_fail(FSP_INVALID, "cannot save a process that is not frozen");
    *self = (struct fsp_thread){.next = stopped};
    note_self(self);
    saver = self;
    FSP_KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, 0, (long)&savers_mask, sizeof savers_mask);
    saved_process = fsp_kernel_pid();
    process_name = getpid();
    parent_name = getppid();
    *count = count_stopped() + 1;

    for (struct fsp_thread *thread = self; thread; thread = thread->next) {
        thread->cpu_time = fsp_thread_cpu_time(thread->id, *fsp_thread_name(thread->handle));
        const char *registers =
            thread->context ? fsp_context_unsaved_registers(thread->context) : NULL;
        if (registers)
            return fsp_fail(FSP_UNSUPPORTED, "cannot save thread %d (%s): it is using %s",
                            thread->id, thread->name, registers);
    }
    return fsp_thread_ids_check();
}

enum fsp_status fsp_threads_note_signals(void)
{
    for (struct fsp_thread *thread = saver; thread; thread = thread->next) {
        char status[FSP_STATUS_SIZE];
        fsp_read_text(status, sizeof status, "/proc/self/task/%d/status", thread->id);
        thread->pending = fsp_number_field(status, "SigPnd:", 16) & ~taken_signals;
        if (thread->pending)
            FSP_TRY(run_on(thread, note_pending, NULL));
    }
    return FSP_OK;
}

static int exit_at_once(void *unused)
{
    (void)unused;
    return 0;
}

/* The kernel gives out ids in turn. In a fresh container it is about to reach the very ones that
 * the program goes on using as names, and no child or thread should get those. */
static void use_up_names(void)
{
    static _Alignas(16) char stack[4096];
    pid_t highest = process_name;
    for (const struct fsp_thread *thread = saver; thread; thread = thread->next) {
        const pid_t name = *fsp_thread_name(thread->handle);
        if (name > highest && name < fsp_kernel_pid() + MOST_IDS_USED_UP)
            highest = name;
    }
    pid_t id = fsp_kernel_pid();
    for (int left = MOST_IDS_USED_UP; id > 0 && id < highest && highest - id < left; left--) {
        id = clone(exit_at_once, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_FILES, NULL);
        if (id > 0)
            FSP_KERNEL(SYS_wait4, id, 0, __WALL);
    }
}

static _Noreturn void recreate(enum fsp_status of_processor)
{
    if (of_processor != FSP_OK) {
        fsp_log("cannot restart: %s", fsp_reason());
        _exit(FSP_IMAGE_EXIT_REFUSED);
    }
    use_up_names();
    if (!fsp_virtual_ids_reset(process_name, parent_name, count_stopped() + 1)) {
        fsp_log("cannot restart: out of memory");
        _exit(FSP_IMAGE_EXIT_REFUSED);
    }
    const struct fsp_thread *main_thread = NULL;
    arrivals = 0;
    /* The saver goes last, since this thread is borrowing its storage. */
    for (const struct fsp_thread *next = stopped, *thread = NULL; thread != saver;) {
        thread = next ? next : saver;
        next = thread->next;
        if (thread->id == saved_process) {
            main_thread = thread;
        } else if (fsp_registers_resume_in_new_thread(&thread->registers, thread->pointer) < 0) {
            fsp_log("cannot restart: cannot create the program's threads; raise `ulimit -u`");
            _exit(FSP_IMAGE_EXIT_REFUSED);
        }
    }
    if (main_thread)
        fsp_registers_resume(&main_thread->registers, main_thread->pointer);
    FSP_KERNEL(SYS_exit, 0);
    __builtin_unreachable();
}

void fsp_threads_recreate(void)
{
    fsp_processor_reinstate(recreate);
}

bool fsp_threads_await_recreated(void)
{
    restore_self(saver);
    const uint32_t count = count_stopped();
    for (uint32_t seen; (seen = arrivals) < count;)
        fsp_futex_wait(&arrivals, seen, FSP_FOREVER);
    vector_layout = fsp_vector_layout_here();
    return find_stopped(saved_process) != NULL;
}

enum fsp_status fsp_threads_resend_signals(void)
{
    for (struct fsp_thread *thread = saver; thread; thread = thread->next)
        if (thread->pending)
            FSP_TRY(run_on(thread, restore_pending, NULL));
    FSP_KERNEL(SYS_rt_sigprocmask, SIG_SETMASK, (long)&savers_mask, 0, sizeof savers_mask);
    return FSP_OK;
}

pid_t fsp_threads_new_id(pid_t id)
{
    const struct fsp_thread *thread = id == saver->id ? saver : find_stopped(id);
    return thread ? thread->new_id : 0;
}
