/* Programs that mostly wait, each with one thing that a checkpoint must cope with. */
#include <errno.h>
#include <farspan.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/checkpoint/programs/job.h"

enum {
    PAGE_WORDS = 4096 / sizeof(uint64_t)
};

static size_t words_in(const char *mebibytes)
{
    return (mebibytes ? strtoul(mebibytes, NULL, 10) : 1) * 256 * PAGE_WORDS;
}

static uint64_t *make_data(size_t count)
{
    uint64_t *data = shmem_malloc(count * sizeof *data);
    CHECK(data);
    for (size_t i = 0; i < count; i++)
        data[i] = mix(i, 0) % 1000003;
    return data;
}

static void check_data(const uint64_t *data, size_t count)
{
    for (size_t i = 0; i < count; i++)
        CHECK(data[i] == mix(i, 0) % 1000003);
}

/* The argument is how many MiB each rank holds. */
SCENARIO(idle)
{
    const size_t count = words_in(arguments[0]);
    const uint64_t *data = make_data(count);
    get_ready();
    await_file("finish");
    check_data(data, count);
    say("transport %s", farspan_transport(shmem_n_pes() - 1));
}

/* Only a peer's puts change this rank's memory: one page in a hundred. */
SCENARIO(touched_by_a_peer)
{
    const size_t count = words_in(arguments[0]);
    uint64_t *data = make_data(count);
    get_ready();
    await_file("touch");
    for (size_t i = 0; i < count; i += 100 * PAGE_WORDS)
        shmem_uint64_p(&data[i], ~(mix(i, 0) % 1000003), (shmem_my_pe() + 1) % shmem_n_pes());
    shmem_barrier_all();
    say("touched");
    await_file("finish");
    for (size_t i = 0; i < count; i += 100 * PAGE_WORDS)
        data[i] = ~data[i];
    check_data(data, count);
}

static int agreed_checkpoint(void)
{
    static int result, least, most;
    result = farspan_checkpoint();
    shmem_int_min_reduce(SHMEM_TEAM_WORLD, &least, &result, 1);
    shmem_int_max_reduce(SHMEM_TEAM_WORLD, &most, &result, 1);
    CHECK(least == most);
    return result;
}

/* The argument is how many calls to make. */
SCENARIO(calls)
{
    for (int call = 1; call <= atoi(arguments[0]); call++) {
        const int result = agreed_checkpoint();
        say("call %d: %s", call,
            result == FARSPAN_CONTINUED   ? "continued"
            : result == FARSPAN_RESTARTED ? "restarted"
                                          : "failed");
    }
}

SCENARIO(calls_after_a_second_start)
{
    CHECK(agreed_checkpoint() >= 0);
    shmem_finalize();
    shmem_init();
    say("second start: %d", agreed_checkpoint());
}

static void count_down_to_safety(void)
{
    char name[32];
    for (int death = 1; shmem_my_pe() == 1 && death < 10; death++) {
        snprintf(name, sizeof name, "die.%d", death);
        if (unlink(name) == 0)
            raise(SIGKILL);
    }
    shmem_barrier_all();
}

/* Rank 1 dies once for each file die.N. */
SCENARIO(dies)
{
    say("began");
    if (strcmp(arguments[0], "after") == 0)
        CHECK(agreed_checkpoint() >= 0);
    count_down_to_safety();
}

SCENARIO(gives_up)
{
    CHECK(agreed_checkpoint() >= 0);
    shmem_global_exit(7);
}

SCENARIO(holds_a_socket)
{
    const int fd = shmem_my_pe() == 1 ? socket(AF_INET, SOCK_STREAM, 0) : -1;
    get_ready();
    await_file("release");
    close(fd);
    shmem_barrier_all();
    say("released");
    await_file("finish");
}

SCENARIO(opens_a_socket_later)
{
    CHECK(agreed_checkpoint() >= 0);
    CHECK(shmem_my_pe() != 1 || socket(AF_INET, SOCK_STREAM, 0) >= 0);
    get_ready();
    await_file("finish");
}

SCENARIO(has_a_locale)
{
    setlocale(LC_ALL, "");
    say("%s", strerror(EIO));
    get_ready();
    await_file("finish");
}

/* Rank 0 echoes a line of its input on both outputs. */
SCENARIO(echoes_after_a_restart)
{
    char line[32];
    if (agreed_checkpoint() == FARSPAN_RESTARTED && shmem_my_pe() == 0)
        CHECK(fgets(line, sizeof line, stdin) && fputs(line, stdout) >= 0 &&
              fputs(line, stderr) >= 0);
}

static void on_sigterm(int number)
{
    (void)number;
    _exit(3);
}

SCENARIO(handles_sigterm)
{
    signal(SIGTERM, on_sigterm);
    get_ready();
    await_file("finish");
}

SCENARIO(sleeps)
{
    get_ready();
    CHECK(sleep(100000) == 0);
}

/* The child, unlike its parent, must die of SIGTERM. */
SCENARIO(forks)
{
    int status;
    const pid_t child = fork();
    if (child == 0) {
        raise(SIGTERM);
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    CHECK(agreed_checkpoint() == FARSPAN_CONTINUED);
}

/* Stores go through pointers to every peer, with no call to the library in between. */
SCENARIO(shares)
{
    static uint64_t in_statics[256];
    const int me = shmem_my_pe();
    const int size = shmem_n_pes();
    uint64_t *in_heap = shmem_calloc(size, sizeof *in_heap);
    volatile uint64_t *pointers[256][2];
    CHECK(shmem_team_n_pes(SHMEM_TEAM_SHARED) == size);
    for (int rank = 0; rank < size; rank++) {
        pointers[rank][0] = shmem_ptr(&in_heap[me], rank);
        pointers[rank][1] = shmem_ptr(&in_statics[me], rank);
    }
    get_ready();
    for (uint64_t total = 1000; !file_exists("finish"); total += 1000) {
        for (int step = 0; step < 1000; step++)
            for (int rank = 0; rank < size; rank++)
                ++*pointers[rank][0], ++*pointers[rank][1];
        shmem_barrier_all();
        for (int rank = 0; rank < size; rank++) {
            CHECK(in_heap[rank] == total && in_statics[rank] == total);
            CHECK(shmem_ptr(&in_heap[me], rank) == pointers[rank][0]);
        }
        shmem_barrier_all();
    }
}

/* Rank 0 learns who shares its memory before the checkpoint, and the others after it. */
SCENARIO(asks_about_sharing_late)
{
    if (shmem_my_pe() == 0)
        shmem_team_n_pes(SHMEM_TEAM_SHARED);
    CHECK(agreed_checkpoint() >= 0);
    shmem_team_sync(SHMEM_TEAM_SHARED);
    printf("shares with %d\n", shmem_team_n_pes(SHMEM_TEAM_SHARED));
}

SCENARIO(reads_input)
{
    FILE *input = fopen(arguments[shmem_my_pe()], "r");
    CHECK(input && setvbuf(input, NULL, _IONBF, 0) == 0 && fgetc(input) == 'a');
    CHECK(agreed_checkpoint() >= 0 && agreed_checkpoint() >= 0);
    CHECK(fgetc(input) == 'b' && fclose(input) == 0);
}

/* The last rank appends to the file that the others are reading. */
SCENARIO(follows_a_log)
{
    const bool writes = shmem_my_pe() == shmem_n_pes() - 1;
    int fd = writes ? open("log", O_WRONLY | O_CREAT | O_APPEND, 0600) : -1;
    CHECK(!writes || write(fd, "a", 1) == 1);
    shmem_barrier_all();
    fd = writes ? fd : open("log", O_RDONLY);
    CHECK(agreed_checkpoint() >= 0);
    CHECK(!writes || write(fd, "b", 1) == 1);
    shmem_barrier_all();
    char text[4] = "";
    CHECK(writes || (read(fd, text, 3) == 2 && strcmp(text, "ab") == 0));
}

/* Rank 0 holds a lock that the others wait for. It has many more to take again before that one. */
SCENARIO(queues_for_a_lock)
{
    static int released;
    const int others = open("others", O_RDWR | O_CREAT, 0600);
    const int wanted = open("wanted", O_RDWR | O_CREAT, 0600);
    for (off_t i = 0; shmem_my_pe() == 0 && i < 1000; i++)
        CHECK(lseek(others, 2 * i, SEEK_SET) >= 0 && lockf(others, F_LOCK, 1) == 0);
    CHECK(shmem_my_pe() != 0 || flock(wanted, LOCK_EX) == 0);
    get_ready();
    if (shmem_my_pe() == 0) {
        idle_until_file("finish");
        shmem_int_atomic_set(&released, 1, 0);
    } else {
        CHECK(flock(wanted, LOCK_EX) == 0 && shmem_int_atomic_fetch(&released, 0));
    }
    CHECK(flock(wanted, LOCK_UN) == 0);
}

/* The second checkpoint catches it writing a file that it then gives another name. */
SCENARIO(renames_its_output)
{
    CHECK(agreed_checkpoint() >= 0);
    FILE *output = shmem_my_pe() == 1 ? fopen("state.tmp", "w") : NULL;
    CHECK(agreed_checkpoint() >= 0);
    CHECK(!output || (fputs("state", output) >= 0 && fclose(output) == 0));
    CHECK(!output || rename("state.tmp", "state") == 0);
}
