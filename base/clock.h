/* Time, as signed nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define FSP_MICROSECOND INT64_C(1000)
#define FSP_MILLISECOND INT64_C(1000000)
#define FSP_SECOND INT64_C(1000000000)
#define FSP_FOREVER INT64_MAX

/* Some 146 years: any more counts as this, which can still be added to a clock. */
#define FSP_LONGEST (INT64_MAX / 2)

static inline int64_t fsp_nanoseconds(struct timespec time)
{
    return time.tv_sec < FSP_LONGEST / FSP_SECOND ? time.tv_sec * FSP_SECOND + time.tv_nsec
                                                  : FSP_LONGEST;
}

static inline int64_t fsp_read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * FSP_SECOND + now.tv_nsec;
}

static inline int64_t fsp_now(void)
{
    return fsp_read_clock(CLOCK_MONOTONIC);
}

/* For which the calling thread has had a processor. */
static inline int64_t fsp_thread_time(void)
{
    return fsp_read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* Since 1970. Unlike fsp_now, it means the same to a restored rank as to other processes. */
static inline int64_t fsp_time_of_day(void)
{
    return fsp_read_clock(CLOCK_REALTIME);
}

/* The time `delay` from now, or FSP_FOREVER if that is too far to tell. */
static inline int64_t fsp_after(int64_t delay)
{
    const int64_t now = fsp_now();
    return delay < FSP_FOREVER - now ? now + delay : FSP_FOREVER;
}

static inline struct timespec fsp_timespec(int64_t duration)
{
    return (struct timespec){.tv_sec = duration / FSP_SECOND, .tv_nsec = duration % FSP_SECOND};
}
