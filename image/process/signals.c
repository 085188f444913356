/* Notes them in the process's own memory, from which it sets them again after a restart. */
#include "image/process/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "base/os/io.h"
#include "base/os/pid.h"
#include "base/settings.h"
#include "base/text/units.h"
#include "image/process/pending.h"
#include "image/process/timers.h"

static struct fsp_signal_action actions[NSIG];
static uint64_t pending_for_process;
static struct itimerval interval_timers[ITIMER_PROF + 1];

/* "12", "USR2", "SIGRTMIN+3" or "rtmax". Returns zero for any other name. */
static int parse_signal(const char *text)
{
    text += strspn(text, " \t");
    if (strncasecmp(text, "SIG", 3) == 0)
        text += 3;
    if (fsp_text_is(text, "USR1") || fsp_text_is(text, "USR2"))
        return text[3] == '1' ? SIGUSR1 : SIGUSR2;

    uint32_t count = 0;
    const bool from_first = strncasecmp(text, "RTMIN", 5) == 0;
    if (!from_first && strncasecmp(text, "RTMAX", 5) != 0)
        return fsp_parse_count(text, &count) == FSP_OK ? (int)count : 0;
    text += 5 + strspn(text + 5, " \t\r\n");
    if (*text &&
        (*text != (from_first ? '+' : '-') || fsp_parse_count(text + 1, &count) != FSP_OK ||
         count > (uint32_t)(SIGRTMAX - SIGRTMIN)))
        return 0;
    return from_first ? SIGRTMIN + (int)count : SIGRTMAX - (int)count;
}

enum fsp_status fsp_stop_signal(int *number)
{
    const char *text = fsp_settings.checkpoint_signal;
    *number = text ? parse_signal(text) : FSP_LIBC_SIGNAL;
    if (*number == SIGUSR1 || *number == SIGUSR2 || (*number >= FSP_LIBC_SIGNAL && *number < NSIG))
        return FSP_OK;
    return fsp_fail(FSP_INVALID,
                    "FARSPAN_CHECKPOINT_SIGNAL: '%s' cannot stop threads; use USR1, USR2, RTMIN+N "
                    "or a number from %d to %d",
                    text, FSP_LIBC_SIGNAL, NSIG - 1);
}

bool fsp_signal_exchange_action(int number, const struct fsp_signal_action *action,
                                struct fsp_signal_action *before)
{
    return FSP_KERNEL(SYS_rt_sigaction, number, (long)action, (long)before, sizeof action->mask) ==
           0;
}

/* A request to end or suspend this process is not meant for the one that is restarted from it. */
static uint64_t read_pending(void)
{
    char status[FSP_STATUS_SIZE];
    fsp_read_text(status, sizeof status, FSP_PROC "status");
    const uint64_t from_outside = fsp_signal_bit(SIGHUP) | fsp_signal_bit(SIGINT) |
                                  fsp_signal_bit(SIGQUIT) | fsp_signal_bit(SIGTERM) |
                                  fsp_signal_bit(SIGTSTP) | fsp_signal_bit(SIGSTOP) |
                                  fsp_signal_bit(SIGXCPU) | fsp_signal_bit(SIGKILL);
    return fsp_number_field(status, "ShdPnd:", 16) & ~from_outside;
}

static enum fsp_status note_timers_and_pending(void)
{
    /* An interval timer that expires meanwhile shows as a change in what is pending. */
    do {
        pending_for_process = read_pending();
        for (int which = 0; which <= ITIMER_PROF; which++)
            FSP_KERNEL(SYS_getitimer, which, (long)&interval_timers[which]);
        FSP_TRY(fsp_timers_note());
    } while (pending_for_process != read_pending());
    fsp_pending_forget();
    return fsp_pending_note(FSP_WHOLE_PROCESS,
                            pending_for_process & fsp_signals_with_details(FSP_WHOLE_PROCESS));
}

/* The note starts over if a timer expires meanwhile, or that expiry could be lost or come twice.
 * It does so once for each timer at most: by then that timer's signal is pending anyway. */
enum fsp_status fsp_signals_note(enum fsp_status (*note_threads)(void))
{
    for (int number = 1; number < NSIG; number++)
        fsp_signal_exchange_action(number, NULL, &actions[number]);
    struct fsp_timer_set expired = {0};
    do {
        FSP_TRY(note_timers_and_pending());
        FSP_TRY(note_threads());
    } while (fsp_timers_add_expired(&expired));
    return FSP_OK;
}

/* Taking a repeating timer's signal would start the timer again. */
uint64_t fsp_signals_with_details(pid_t owner)
{
    uint64_t without = fsp_signal_bit(SIGKILL) | fsp_signal_bit(SIGSTOP);
    if (owner == FSP_WHOLE_PROCESS && timerisset(&interval_timers[ITIMER_REAL].it_interval))
        without |= fsp_signal_bit(SIGALRM);
    for (int number = 1; number < NSIG; number++)
        if (fsp_timers_find_only_sender(&(siginfo_t){.si_signo = number}, owner))
            without |= fsp_signal_bit(number);
    return ~without;
}

enum fsp_status fsp_signals_restore(pid_t (*new_id)(pid_t id))
{
    for (int number = 1; number < NSIG; number++)
        fsp_signal_exchange_action(number, &actions[number], NULL);
    for (int which = 0; which <= ITIMER_PROF; which++) {
        /* A repeating timer reads as zero while its signal is pending, and zero would end it. */
        struct itimerval *timer = &interval_timers[which];
        if (which == ITIMER_REAL && !timerisset(&timer->it_value) &&
            pending_for_process & fsp_signal_bit(SIGALRM))
            timer->it_value = timer->it_interval;
        FSP_KERNEL(SYS_setitimer, which, (long)timer);
    }
    FSP_TRY(fsp_timers_restore(new_id));
    fsp_signals_resend(pending_for_process, 0);
    return fsp_pending_restore(FSP_WHOLE_PROCESS);
}

void fsp_signals_resend(uint64_t pending, pid_t thread)
{
    pending &= ~fsp_signals_with_details(thread);
    for (int number = 1; number < NSIG; number++) {
        if (!(pending & fsp_signal_bit(number)))
            continue;
        siginfo_t info = {.si_signo = number, .si_code = SI_QUEUE};
        fsp_timers_find_only_sender(&info, thread);
        if (thread)
            FSP_KERNEL(SYS_rt_tgsigqueueinfo, fsp_kernel_pid(), thread, number, (long)&info);
        else
            FSP_KERNEL(SYS_rt_sigqueueinfo, fsp_kernel_pid(), number, (long)&info);
    }
}
