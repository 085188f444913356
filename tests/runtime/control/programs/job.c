/* Jobs of four or more ranks that rank 1 ends, each in its way, while the others wait, compute and
 * sleep. Every rank first leaves text in the buffers of its output and of the file "log.RANK". */
#include <pthread.h>
#include <shmem.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/scenario.h"

static long never_set;

static int number(char **arguments)
{
    CHECK(arguments[0]);
    return (int)strtol(arguments[0], NULL, 10);
}

static _Noreturn void stay_busy(void)
{
    for (volatile int pe = shmem_my_pe();;) {
        if (pe == 0)
            shmem_barrier_all();
        else if (pe == 3)
            pause();
        else if (pe != 2)
            shmem_long_wait_until(&never_set, SHMEM_CMP_NE, 0);
    }
}

static void go_on_only_on_rank_1(void)
{
    if (shmem_my_pe() != 1)
        stay_busy();
}

SCENARIO(finalize_and_return)
{
    const int status = shmem_my_pe() == 1 ? number(arguments) : 0;
    shmem_finalize();
    exit(status);
}

/* Rank 3 fails as well. The last rank outlives the patience of any launcher's kill. */
SCENARIO(finalize_and_fail_before_the_others_write)
{
    const int pe = shmem_my_pe(), last = shmem_n_pes() - 1;
    shmem_finalize();
    if (pe != 1)
        sleep(pe == last ? 3 : 1);
    char name[32];
    snprintf(name, sizeof name, "log.late.%d", pe);
    fputs("late\n", fopen(name, "w"));
    exit(pe == 1 || pe == 3 ? number(arguments) : 0);
}

SCENARIO(finalize_and_fail_while_the_others_start_again)
{
    const int pe = shmem_my_pe();
    shmem_finalize();
    if (pe == 1)
        exit(number(arguments));
    shmem_init();
}

/* Only a rank's exit lets the next one have the lock. */
SCENARIO(finalize_and_lock)
{
    shmem_finalize();
    CHECK(flock(number(arguments), LOCK_EX) == 0);
}

static void *read_for_ever(void *stream)
{
    return fgets((char[8]){0}, 8, stream) ? NULL : stream;
}

/* The exit stands for a launcher's kill. */
SCENARIO(finalize_beside_a_reader_and_vanish)
{
    int ends[2];
    pthread_t reader;
    CHECK(pipe(ends) == 0);
    FILE *stream = fdopen(ends[0], "r");
    CHECK(pthread_create(&reader, NULL, read_for_ever, stream) == 0);
    while (ftrylockfile(stream) == 0) {
        funlockfile(stream);
        usleep(1000);
    }
    shmem_finalize();
    _exit(0);
}

SCENARIO(all_return)
{
    exit(number(arguments));
}

SCENARIO(one_exits)
{
    go_on_only_on_rank_1();
    exit(number(arguments));
}

SCENARIO(one_vanishes)
{
    go_on_only_on_rank_1();
    _exit(number(arguments));
}

static void say_goodbye(void)
{
    printf("goodbye\n");
}

SCENARIO(global_exit)
{
    go_on_only_on_rank_1();
    atexit(say_goodbye);
    shmem_global_exit(number(arguments));
}

SCENARIO(all_exit_globally)
{
    shmem_global_exit(number(arguments));
}

static void *exit_globally(void *arguments)
{
    shmem_global_exit(number(arguments));
}

SCENARIO(global_exit_in_a_thread)
{
    pthread_t thread;
    if (shmem_my_pe() == 1)
        CHECK(pthread_create(&thread, NULL, exit_globally, arguments) == 0);
    stay_busy();
}

SCENARIO(one_is_killed)
{
    go_on_only_on_rank_1();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number(arguments), SIG_DFL); /* or a sanitizer would step in */
    raise(number(arguments));
}

SCENARIO(all_err)
{
    shmem_long_p(&never_set, 1, shmem_n_pes());
}

SCENARIO(never_ends)
{
    if (shmem_my_pe() == 1)
        fprintf(stderr, "running\n");
    stay_busy();
}

SCENARIO(starts_again)
{
    shmem_finalize();
    shmem_init();
    shmem_barrier_all();
    shmem_finalize();
}

int main(int argc, char **argv)
{
    int provided;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    char name[32];
    snprintf(name, sizeof name, "log.%d", shmem_my_pe());
    static FILE *log;
    CHECK((log = fopen(name, "w")));
    fprintf(log, "logged\n");
    printf("[said %d]", shmem_my_pe());
    shmem_barrier_all();
    run_scenario(argc, argv);
    return 0;
}
