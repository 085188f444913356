/* The process's POSIX timers. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/status.h"

enum {
    FSP_MOST_TIMERS = 256
};

struct fsp_timer_set {
    bool has[FSP_MOST_TIMERS];
};

/* It only looks, so the program may be running. The rest go by the last note. */
enum fsp_status fsp_timers_note(void);

/* `new_id` gives a thread's id after the restart. */
enum fsp_status fsp_timers_restore(pid_t (*new_id)(pid_t id));

/* Adds those that have expired since the note. Returns whether the set has grown. */
bool fsp_timers_add_expired(struct fsp_timer_set *set);

/* Whether just one timer sends `info`'s signal to the thread `owner`, or to the process if that is
 * zero, and that timer repeats. If so, fills in the rest of `info` as the timer would. */
bool fsp_timers_find_only_sender(siginfo_t *info, pid_t owner);

/* Has the timer that sent this signal send it again, and keeps its schedule. */
void fsp_timers_signal_again(const siginfo_t *info);
