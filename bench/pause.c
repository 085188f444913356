/* Usage: oshrun -np N --checkpoint-dir DIR pause MEBIBYTES PERCENT [light] [scattered] [untracked]
 * How long a job stands still for its checkpoints. Each rank holds MEBIBYTES, half symmetric and
 * half private, and changes PERCENT of its pages each second, the symmetric ones through its
 * neighbour. At 100 it rewrites them all as fast as it can. The same run times a memcpy of that
 * memory, and a plain write and fsync of it in the current folder.
 * With `light`, it makes no plain write, and the pages are mostly zeros. Together with
 * --checkpoint-compress, that spares a slow disk, and changes nothing in the stand-still.
 * With `scattered`, the pages that change lie far apart, and not one after the other.
 * With `untracked`, the kernel refuses to track writes, as one before Linux 6.7 does. */
#include <errno.h>
#include <farspan.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <math.h>
#include <pthread.h>
#include <shmem.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench.h"

enum {
    PAGE_WORDS = 4096 / sizeof(uint64_t),
    CHECKPOINTS = 4,
    STRIDE = 1000003, /* a prime, so that every page has its turn */
};

static uint64_t *symmetric, *private;
static size_t words;
static bool is_light, is_scattered, is_untracked;
static atomic_int checkpoints_done;
static double whole_times[CHECKPOINTS], longest_stills[CHECKPOINTS];

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "pause: %s\n", what);
    shmem_global_exit(2);
}

static void forbid_userfaultfd(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) ==
                    0,
            "cannot forbid userfaultfd");
}

static void *take_checkpoints(void *unused)
{
    for (int i = 0; i < CHECKPOINTS; i++) {
        sleep(1);
        const double start = now();
        require(farspan_checkpoint() == FARSPAN_CONTINUED, "no checkpoint was taken");
        whole_times[i] = now() - start;
        checkpoints_done++;
    }
    return unused;
}

static void change_pages(double percent)
{
    const int neighbour = (shmem_my_pe() + 1) % shmem_n_pes();
    const size_t pages = words / PAGE_WORDS;
    const double start = now();
    double last = start;
    for (size_t step = 0, changed = 0, phase; (phase = (size_t)checkpoints_done) < CHECKPOINTS;
         step++) {
        changed +=
            percent >= 100 || (double)changed < (last - start) * (double)pages * percent / 100;
        const size_t word = changed * (is_scattered ? STRIDE : 1) % pages * PAGE_WORDS;
        private[word] = step;
        shmem_uint64_p(&symmetric[word], step, neighbour);
        const double before = last;
        last = now();
        if (last - before > longest_stills[phase])
            longest_stills[phase] = last - before;
    }
}

static double slowest(double seconds)
{
    static double mine, most;
    mine = seconds;
    shmem_barrier_all();
    shmem_double_max_reduce(SHMEM_TEAM_WORLD, &most, &mine, 1);
    return most;
}

static double time_memcpy(void)
{
    shmem_barrier_all();
    const double start = now();
    memcpy(private, symmetric, words * sizeof *private);
    __asm__ volatile("" : : "r"(private) : "memory");
    memcpy(symmetric, private, words * sizeof *private);
    return slowest(now() - start);
}

static double time_plain_write(void)
{
    FILE *file = fdopen(open(".", O_TMPFILE | O_WRONLY, 0600), "w");
    require(file, "cannot create a file in this folder");
    shmem_barrier_all();
    const double start = now();
    require(fwrite(symmetric, sizeof *symmetric, words, file) == words &&
                fwrite(private, sizeof *private, words, file) == words && fflush(file) == 0 &&
                fsync(fileno(file)) == 0,
            "cannot write a file in this folder");
    const double seconds = now() - start;
    fclose(file);
    return slowest(seconds);
}

static void report(void)
{
    time_memcpy(); /* which takes the faults */
    const double copy = time_memcpy();
    const double write = is_light ? NAN : time_plain_write();
    if (shmem_my_pe() == 0)
        printf("memcpy %.3f s, write and fsync %.2f s\n"
               "checkpoint  whole time  longest stand-still  / write  / memcpy\n",
               copy, write);
    for (int i = 0; i < CHECKPOINTS; i++) {
        const double still = slowest(longest_stills[i]);
        if (shmem_my_pe() == 0)
            printf("%10d  %8.2f s  %17.3f s  %6.1f%%  %8.2f\n", i + 1, whole_times[i], still,
                   100 * still / write, still / copy);
    }
}

int main(int argc, char **argv)
{
    int provided;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    for (int i = 3; i < argc; i++) {
        is_light |= strcmp(argv[i], "light") == 0;
        is_scattered |= strcmp(argv[i], "scattered") == 0;
        is_untracked |= strcmp(argv[i], "untracked") == 0;
    }
    words = (argc == 3 + is_light + is_scattered + is_untracked ? strtoul(argv[1], NULL, 10) : 0) *
            128 * PAGE_WORDS;
    require(words > 0 && strtod(argv[2], NULL) > 0,
            "usage: pause MEBIBYTES PERCENT [light] [scattered] [untracked]");
    if (is_untracked)
        forbid_userfaultfd();
    symmetric = shmem_malloc(words * sizeof *symmetric);
    private = malloc(words * sizeof *private);
    require(symmetric && private, "there is not so much memory");
    for (size_t i = 0; i < words; i += is_light ? PAGE_WORDS : 1)
        symmetric[i] = private[i] = (i + 1) * UINT64_C(0x9e3779b97f4a7c15);
    shmem_barrier_all();

    pthread_t taker;
    require(pthread_create(&taker, NULL, take_checkpoints, NULL) == 0, "cannot start a thread");
    change_pages(strtod(argv[2], NULL));
    pthread_join(taker, NULL);
    report();
    free(private);
    shmem_finalize();
}
