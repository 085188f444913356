/* Any thread may end the process, whatever locks it holds and whatever the others are doing. */
#include "runtime/control/abort.h"

#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/os/flush.h"
#include "runtime/bootstrap/connection.h"

enum {
    NOT_ABORTING = -1,
    /* Programs often let one rank explain while all exit. */
    LAST_WORDS_MILLISECONDS = 100,
    NOTICE_MILLISECONDS = 600,
    LAUNCHER_VERDICT_MILLISECONDS = 1000,
};

static _Atomic int failure_status;
static _Atomic int final_status = NOT_ABORTING;
static atomic_bool output_is_withheld;
static bool (*_Atomic give_notice)(void);
static void (*_Atomic on_leaving)(void);
static void (*_Atomic on_cut_off)(void);
static FSP_THREAD_LOCAL bool is_aborting_thread;

bool fsp_abort_has_begun(void)
{
    return final_status != NOT_ABORTING;
}

void fsp_abort_withhold_output(bool withheld)
{
    output_is_withheld = withheld;
}

/* fcloseall flushes without the streams' locks, which a thread in fgets would hold for good. */
static void begin(int status)
{
    int expected = NOT_ABORTING;
    if (is_aborting_thread) {
        fcloseall();
        _exit(final_status);
    }
    if (!atomic_compare_exchange_strong(&final_status, &expected, status & 0xff))
        for (;;)
            pause();
    is_aborting_thread = true;
    fcloseall();
}

/* Fortran's units have locks that this very thread may hold, so they come last. */
static _Noreturn void leave(void)
{
    fsp_flush_fortran_units();
    fsp_bootstrap_await_others();
    _exit(final_status);
}

void fsp_abort_announce(int status, const char *line)
{
    begin(status);
    fsp_bootstrap_abort(status, line);
    if (on_leaving)
        on_leaving();
}

void fsp_abort_on_leaving(void (*function)(void))
{
    on_leaving = function;
}

void fsp_abort_set_failure_status(int status)
{
    failure_status = status;
}

void fsp_abort_fail(const char *line)
{
    fsp_abort_announce(failure_status ? failure_status : EXIT_FAILURE, line);
    leave();
}

void fsp_abort_give_notice(bool (*notice)(void))
{
    give_notice = notice;
}

void fsp_abort_on_cut_off(void (*function)(void))
{
    on_cut_off = function;
}

static void tell_of_cut_off(void)
{
    if (on_cut_off)
        on_cut_off();
}

void fsp_abort_follow_launcher(void)
{
    tell_of_cut_off();
    if (output_is_withheld)
        _exit(EXIT_FAILURE);
    const bool has_notice = give_notice && !fsp_abort_has_begun() && give_notice();
    poll(NULL, 0, has_notice ? NOTICE_MILLISECONDS : LAST_WORDS_MILLISECONDS);
    tell_of_cut_off();
    begin(fsp_bootstrap_verdict());
    if (on_leaving)
        on_leaving();
    leave();
}

/* If the rank has died, the launcher knows how, and is about to say so. Of a silence it knows no
 * more, and waiting would let the other end report first that this one has hung up. */
void fsp_abort_lose_peer(uint32_t rank, const char *transport, enum fsp_loss loss,
                         const char *cause)
{
    struct pollfd launcher = {.fd = fsp_launch.fd, .events = POLLRDHUP};
    if (poll(&launcher, 1, loss == FSP_LOSS_SILENT ? 0 : LAUNCHER_VERDICT_MILLISECONDS) > 0)
        fsp_abort_follow_launcher();
    tell_of_cut_off();
    fsp_fatal("%s: lost rank %u: %s", transport, rank, cause);
}
