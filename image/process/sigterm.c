/* While the signal is held, the kernel has our handler and the program's action is kept here. To
 * deliver it, the program's action goes back to the kernel, so that every flag has its effect. */
#include "image/process/sigterm.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/arch/processor.h"
#include "base/os/pid.h"
#include "base/sync.h"
#include "image/image.h"
#include "image/linking/real.h"

/* A signalfd that the program has made for SIGTERM. */
struct reader {
    int fd;
    sigset_t mask;
};

static struct fsp_spinlock lock;
static struct sigaction programs_action;
static struct reader readers[16];
static size_t reader_count;

static void (*_Atomic on_arrival)(enum fsp_sigterm_use use);
static _Atomic pid_t holder; /* or 0; the child of a vfork shares this memory, and holds nothing */
static atomic_bool arrived;
static atomic_bool awaited;

static bool is_held(void)
{
    return holder == fsp_kernel_pid();
}

/* A handler may call sigaction too. Returns the mask for `leave`. */
static sigset_t enter(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    fsp_spinlock_take(&lock);
    return before;
}

static void leave(const sigset_t *mask)
{
    fsp_spinlock_release(&lock);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

enum fsp_sigterm_use fsp_sigterm_use(void)
{
    const sighandler_t handler = programs_action.sa_handler;
    if (awaited || (handler != SIG_DFL && handler != SIG_IGN))
        return FSP_SIGTERM_HANDLED;
    return handler == SIG_IGN ? FSP_SIGTERM_IGNORED : FSP_SIGTERM_FATAL;
}

bool fsp_sigterm_intercept(int number)
{
    if (number != SIGTERM || !is_held())
        return false;
    const int saved_errno = errno;
    arrived = true;
    on_arrival(fsp_sigterm_use());
    errno = saved_errno;
    return true;
}

static void on_sigterm(int number, siginfo_t *info, void *context)
{
    (void)info;
    if (fsp_sigterm_intercept(number))
        fsp_image_overlook_signal(context);
}

static int apply_mask(struct reader reader, int flags)
{
    if (is_held())
        sigdelset(&reader.mask, SIGTERM);
    return REAL(signalfd)(reader.fd, &reader.mask, flags);
}

/* The kernel refuses a descriptor that is no longer a signalfd. */
static void apply_masks(void)
{
    for (size_t i = reader_count; i-- > 0;)
        if (apply_mask(readers[i], 0) < 0)
            readers[i] = readers[--reader_count];
}

void fsp_sigterm_hold(void (*notify)(enum fsp_sigterm_use use))
{
    struct sigaction ours = {.sa_sigaction = on_sigterm, .sa_flags = SA_SIGINFO | SA_RESTART};
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask); /* sigfillset leaves out glibc's own */
    const sigset_t mask = enter();
    struct sigaction found;
    if (REAL(sigaction)(SIGTERM, NULL, &found) == 0 && found.sa_sigaction != on_sigterm)
        programs_action = found;
    on_arrival = notify;
    holder = fsp_kernel_pid();
    REAL(sigaction)(SIGTERM, &ours, NULL);
    apply_masks();
    leave(&mask);
}

static void restore_action(void)
{
    struct sigaction found;
    if (REAL(sigaction)(SIGTERM, NULL, &found) == 0 && found.sa_sigaction == on_sigterm)
        REAL(sigaction)(SIGTERM, &programs_action, NULL);
    holder = 0;
}

void fsp_sigterm_release(bool send)
{
    const sigset_t mask = enter();
    restore_action();
    apply_masks();
    const bool is_due =
        (atomic_exchange(&arrived, false) || send) && fsp_sigterm_use() == FSP_SIGTERM_HANDLED;
    leave(&mask);
    if (is_due)
        FSP_KERNEL(SYS_kill, fsp_kernel_pid(), SIGTERM);
}

void fsp_sigterm_reset(void)
{
    arrived = false;
    if (holder)
        holder = fsp_kernel_pid();
}

/* A signalfd's mask is shared with the parent, and stays. */
void fsp_sigterm_forsake(void)
{
    fsp_spinlock_release(&lock); /* its owner may not have come along */
    if (holder)
        restore_action();
    reader_count = 0;
}

int fsp_sigterm_set_action(const struct sigaction *action, struct sigaction *before)
{
    int result = 0;
    const sigset_t mask = enter();
    const struct sigaction kept = programs_action;
    if (is_held()) {
        if (action)
            programs_action = *action;
        if (before)
            *before = kept;
    } else {
        result = REAL(sigaction)(SIGTERM, action, before);
        if (result == 0 && before && before->sa_sigaction == on_sigterm)
            *before = kept;
    }
    leave(&mask);
    return result;
}

static void forget_reader(int fd)
{
    for (size_t i = reader_count; i-- > 0;)
        if (readers[i].fd == fd)
            readers[i] = readers[--reader_count];
}

int fsp_sigterm_set_signalfd(int fd, const sigset_t *wanted, int flags)
{
    const int saved_errno = errno;
    const sigset_t mask = enter();
    forget_reader(fd);
    apply_masks();
    errno = saved_errno;
    const bool is_reader =
        sigismember(wanted, SIGTERM) == 1 && reader_count < FSP_COUNT_OF(readers);
    fd = is_reader ? apply_mask((struct reader){fd, *wanted}, flags)
                   : REAL(signalfd)(fd, wanted, flags);
    if (fd >= 0 && is_reader) {
        readers[reader_count++] = (struct reader){fd, *wanted};
        awaited = true;
    }
    leave(&mask);
    return fd;
}

void fsp_sigterm_note_wait(const sigset_t *set)
{
    if (sigismember(set, SIGTERM) == 1)
        awaited = true;
}
