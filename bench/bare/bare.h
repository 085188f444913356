/* What the files of `limits` share. */
#pragma once

#include "bench/bench.h"

#include <sys/types.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

enum {
    BIG = 4 << 20
};

extern struct effort effort;
extern char *source, *dest; /* of BIG bytes each */

_Noreturn void fail(const char *file, int line, const char *condition);

/* Seconds for each call. The clock is read once for each `batch` calls. */
double best_time(void (*operation)(void), int batch);

/* Runs `partner` in a process of its own, on the second CPU. */
pid_t spawn(void (*partner)(void));
void reap(pid_t pid);

/* The same, with a TCP connection between the two. */
pid_t connect_to(void (*partner)(void));
void hang_up(pid_t partner);

enum direction {
    RECEIVE,
    SEND,
    SEND_PART, /* more follows at once */
};

/* Uses that connection. False at the end of the stream. */
bool move(enum direction direction, void *buffer, size_t bytes);
bool receive_if_begun(void *buffer, size_t bytes);

double measure_tcp_half_trip(void);
double measure_tcp_exchange(void);
double measure_tcp_stream(void);
double measure_tcp_wakeup(void);
double measure_tcp_wakeup_tail(void);
double measure_tcp_window_1k(void);
double measure_tcp_window_8k(void);
double measure_tcp_window_64k(void);
double measure_tcp_work_stealing(void);
