/* Scenarios in which timers expire just as a save notes them. */
#include <poll.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "tests/image/programs/subject.h"

enum {
    TIMERS = 100,
    IDLE_THREADS = 32,
};

static void (*volatile after_look)(int fd, struct itimerspec *seen);

/* Takes libc's place, so that a scenario can hold up the saver as a busy host does. */
int timerfd_gettime(int fd, struct itimerspec *seen)
{
    const int result = (int)syscall(SYS_timerfd_gettime, fd, seen);
    if (after_look)
        after_look(fd, seen);
    return result;
}

static int start_timerfd(int64_t deadline, int64_t interval)
{
    const int fd = timerfd_create(CLOCK_MONOTONIC, 0);
    const struct itimerspec setting = {fsp_timespec(interval), fsp_timespec(deadline)};
    CHECK(timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL) == 0);
    return fd;
}

static int64_t await_expirations(int fd)
{
    int64_t count;
    CHECK(poll(&(struct pollfd){fd, POLLIN, 0}, 1, 20000) == 1);
    CHECK(read(fd, &count, sizeof count) == sizeof count);
    return count;
}

static void stall_once(int fd, struct itimerspec *seen)
{
    (void)fd, (void)seen;
    after_look = NULL;
    usleep(100000);
}

SCENARIO(timerfd_with_a_stalled_saver)
{
    const int64_t step = 10 * FSP_MILLISECOND;
    const int64_t start = fsp_now();
    const int fd = start_timerfd(start + step, step);
    after_look = stall_once;
    save_once();

    int64_t count = await_expirations(fd);
    const int64_t before = fsp_now();
    count += await_expirations(fd);
    CHECK(count >= (before - start) / step - 1 && count <= (fsp_now() - start) / step);
}

static void check_is_armed(int fd)
{
    struct itimerspec setting;
    after_look = NULL;
    CHECK(timerfd_gettime(fd, &setting) == 0 && setting.it_value.tv_sec > 0);
}

/* A timer that is due reads as disarmed until its interrupt comes. */
static void seem_due(int fd, struct itimerspec *seen)
{
    (void)fd;
    seen->it_value = (struct timespec){0};
}

static void seem_due_at_first(int fd, struct itimerspec *seen)
{
    static int64_t end;
    end = end ?: fsp_after(10 * FSP_MILLISECOND);
    if (fsp_now() < end)
        seem_due(fd, seen);
}

static void stall_and_then_seem_due(int fd, struct itimerspec *seen)
{
    stall_once(fd, seen);
    after_look = seem_due;
}

/* Usage: timerfd_that_seems_due first|later */
SCENARIO(timerfd_that_seems_due)
{
    const int fd = start_timerfd(fsp_after(3600 * FSP_SECOND), 0);
    after_look = strcmp(arguments[0], "first") == 0 ? seem_due_at_first : stall_and_then_seem_due;
    save_once();
    check_is_armed(fd);
}

SCENARIO(timerfd_that_is_always_due)
{
    const int fd = start_timerfd(1, 1);
    await_expirations(fd);
    CHECK(poll(&(struct pollfd){fd, POLLIN, 0}, 1, -1) == 1);
    save_once();
    await_expirations(fd);
    await_expirations(fd);
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

/* They expire one after another during the save, which idle threads draw out. */
static void save_amid_timers(struct sigevent event)
{
    timer_t timers[TIMERS];
    for (int i = 0; i < IDLE_THREADS; i++)
        start_thread(idle, NULL);
    for (int i = 0; i < TIMERS; i++) {
        event.sigev_value.sival_int = i;
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timers[i]) == 0);
    }
    for (int i = 0; i < TIMERS; i++) {
        const struct itimerspec once = {.it_value = fsp_timespec(1 + FSP_MILLISECOND * i / 4)};
        CHECK(timer_settime(timers[i], 0, &once, NULL) == 0);
    }
    save_once();
    for (int i = 0; i < TIMERS; i++)
        for (struct itimerspec left; timer_gettime(timers[i], &left) || left.it_value.tv_nsec;)
            usleep(1000);
}

static atomic_int expiries[TIMERS];

static void check_each_expired_once(void)
{
    for (int i = 0; i < TIMERS; i++)
        CHECK(expiries[i] == 1);
}

static sigset_t block(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    return set;
}

/* Usage: timers_with_signals thread|process */
SCENARIO(timers_with_signals)
{
    const sigset_t set = block(SIGRTMIN);
    struct sigevent event = {.sigev_signo = SIGRTMIN, ._sigev_un._tid = (pid_t)syscall(SYS_gettid)};
    event.sigev_notify = strcmp(arguments[0], "thread") == 0 ? SIGEV_THREAD_ID : SIGEV_SIGNAL;
    save_amid_timers(event);

    for (siginfo_t info; sigtimedwait(&set, &info, &(struct timespec){0}) > 0;)
        expiries[info.si_int]++;
    check_each_expired_once();
}

static void start_timer(struct sigevent event, int64_t delay, int64_t period)
{
    timer_t timer;
    const struct itimerspec setting = {fsp_timespec(period), fsp_timespec(delay)};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &setting, NULL) == 0);
}

/* Linux queues a standard signal once for each timer. */
SCENARIO(timers_with_one_standard_signal)
{
    const sigset_t set = block(SIGUSR1);
    for (int i = 0; i < 4; i++)
        start_timer((struct sigevent){.sigev_signo = SIGUSR1, .sigev_value.sival_int = i}, 1,
                    i % 2 ? 3600 * FSP_SECOND : 0);
    usleep(100000);
    save_once();

    siginfo_t info;
    for (int i = 0; i < 4; i++) {
        CHECK(sigtimedwait(&set, &info, &(struct timespec){.tv_sec = 20}) == SIGUSR1);
        CHECK(++expiries[info.si_int] == 1);
    }
    CHECK(sigtimedwait(&set, &info, &(struct timespec){0}) < 0);
}

/* Each sends its signal again as soon as that is taken. */
SCENARIO(fast_timers_with_one_signal)
{
    const sigset_t set = block(SIGRTMIN);
    for (int i = 0; i < TIMERS; i++)
        start_timer((struct sigevent){.sigev_signo = SIGRTMIN, .sigev_value.sival_int = i},
                    FSP_MICROSECOND, FSP_MICROSECOND);
    usleep(100000);
    CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = -1}) == 0);
    save_once();

    siginfo_t info;
    while (sigwaitinfo(&set, &info) == SIGRTMIN && info.si_code == SI_TIMER)
        expiries[info.si_int]++;
    CHECK(info.si_int == -1);
    for (int i = 0; i < TIMERS; i++)
        CHECK(expiries[i] > 0);
}

static sem_t called;

static void count_call(union sigval value)
{
    expiries[value.sival_int]++;
    sem_post(&called);
}

SCENARIO(timers_with_functions)
{
    sem_init(&called, 0, 0);
    save_amid_timers(
        (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = count_call});

    const struct timespec deadline = fsp_timespec(fsp_time_of_day() + 20 * FSP_SECOND);
    for (int i = 0; i < TIMERS; i++)
        CHECK(sem_timedwait(&called, &deadline) == 0);
    check_each_expired_once();
}

static pthread_barrier_t turn;

static void save_and_see_cancelled(pthread_t thread)
{
    save_once();

    void *result;
    pthread_barrier_wait(&turn);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
}

static void *hold_off_cancellation(void *unused)
{
    const uint64_t libcs_signal = UINT64_C(1) << (32 - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &libcs_signal, NULL, sizeof libcs_signal);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &libcs_signal, NULL, sizeof libcs_signal);
    return unused;
}

/* libc has one signal for both. */
SCENARIO(cancellation_beside_a_timer)
{
    start_timer(
        (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = count_call},
        3600 * FSP_SECOND, 3600 * FSP_SECOND);
    pthread_barrier_init(&turn, NULL, 2);
    const pthread_t thread = start_thread(hold_off_cancellation, NULL);
    pthread_barrier_wait(&turn);
    CHECK(pthread_cancel(thread) == 0);
    save_and_see_cancelled(thread);
}

static void *reach_no_cancellation_point(void *unused)
{
    block(SIGUSR1);
    CHECK(raise(SIGUSR1) == 0 && pthread_cancel(pthread_self()) == 0);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    pthread_testcancel();
    return unused;
}

/* The thread notes its own pending signal, and must not be cancelled in doing so. */
SCENARIO(cancellation_beside_a_signal)
{
    pthread_barrier_init(&turn, NULL, 2);
    const pthread_t thread = start_thread(reach_no_cancellation_point, NULL);
    pthread_barrier_wait(&turn);
    save_and_see_cancelled(thread);
}
