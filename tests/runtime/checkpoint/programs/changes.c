/* Programs whose memory changes between checkpoints, and during them. */
#include <errno.h>
#include <farspan.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/os/compat.h"
#include "tests/runtime/checkpoint/programs/job.h"
#include "tests/runtime/checkpoint/programs/pages.h"

#define MIB ((size_t)1 << 20)

enum {
    STATIC_BYTES = 1 << 20,
    CHANGES_PER_STEP = 16,
    BLOCK_BYTES = 288 << 10, /* so long that an adapter moves it, even into private memory */
};

/* Every change adds 1 to the first word of one page, so the words must add up to the changes. */
struct churn {
    size_t pages; /* of the first two */
    char *private;
    char *symmetric;
    char *inbox; /* a symmetric block */
    char *landing;
    char *moving;
    size_t moving_pages;
    uint64_t random;
    uint64_t changes;
    int pipe[2];
};

static _Alignas(65536) char statics[STATIC_BYTES];

static size_t pick(struct churn *churn, size_t count)
{
    return (churn->random = mix(churn->random, 1)) % count;
}

static void add_through_kernel(struct churn *churn, uint64_t *word)
{
    const uint64_t next = *word + 1;
    CHECK(write(churn->pipe[1], &next, sizeof next) == sizeof next);
    CHECK(read(churn->pipe[0], word, sizeof next) == sizeof next);
}

static void add_through_pointer(uint64_t *word, int rank)
{
    uint64_t *pointer = shmem_ptr(word, rank);
    if (pointer)
        __atomic_fetch_add(pointer, 1, __ATOMIC_RELAXED);
    else
        shmem_uint64_atomic_inc(word, rank);
}

/* A long put, which may be an RDMA Write, to the part of a page that nobody counts. */
static void put_noise(struct churn *churn, uint64_t *word, int rank)
{
    uint64_t noise[500];
    for (size_t i = 0; i < 500; i++)
        noise[i] = churn->random + i;
    shmem_uint64_put(word + 1, noise, 500, rank);
}

static void add_one(struct churn *churn)
{
    const size_t page = pick(churn, churn->pages);
    const int rank = (int)pick(churn, shmem_n_pes());
    const size_t way = pick(churn, 6);
    churn->changes++;
    if (way == 0)
        ++*word_of(churn->private, page);
    else if (way == 1)
        add_through_kernel(churn, word_of(churn->private, page));
    else if (way == 2)
        ++*word_of(churn->moving, page % churn->moving_pages);
    else if (way == 3)
        shmem_uint64_atomic_inc(word_of(statics, page % (STATIC_BYTES / PAGE)), rank);
    else if (way == 4)
        add_through_pointer(word_of(churn->symmetric, page), rank);
    else
        shmem_uint64_atomic_inc(word_of(churn->symmetric, page), rank);
    put_noise(churn, word_of(churn->symmetric, pick(churn, churn->pages)), rank);
}

/* Nobody counts these, and no processor of this rank's stores them. */
static void move_blocks(struct churn *churn)
{
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    const size_t start = pick(churn, churn->pages * PAGE - BLOCK_BYTES);
    shmem_getmem(churn->landing, churn->symmetric + start, BLOCK_BYTES, next);
    shmem_putmem(churn->inbox, churn->landing, BLOCK_BYTES / 4, next);
}

static void move_mapping(struct churn *churn)
{
    const size_t pages = 1 + pick(churn, 1000);
    if (pages < churn->moving_pages)
        churn->changes -= sum_of(churn->moving + pages * PAGE, churn->moving_pages - pages);
    churn->moving = mremap(churn->moving, churn->moving_pages * PAGE, pages * PAGE,
                           MREMAP_MAYMOVE | MREMAP_FIXED, map_pages(pages));
    CHECK(churn->moving != MAP_FAILED);
    churn->moving_pages = pages;
}

/* None of these is a store, and all make the kernel forget something. */
static void rearrange(struct churn *churn)
{
    const size_t page = pick(churn, churn->pages);
    const size_t size = (1 + pick(churn, churn->pages - page)) * PAGE;
    const size_t way = pick(churn, 5);
    char *symmetric = churn->symmetric + page * PAGE;
    if (way == 0) {
        move_mapping(churn);
    } else if (way == 1) {
        churn->changes -= *word_of(churn->private, page);
        CHECK(madvise(word_of(churn->private, page), PAGE, MADV_DONTNEED) == 0);
    } else if (way == 2) {
        CHECK(madvise(symmetric, size, MADV_DONTNEED) == 0);
    } else if (way == 3) {
        CHECK(mprotect(symmetric, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
        CHECK(mprotect(symmetric, PAGE, PROT_READ | PROT_WRITE) == 0);
    } else {
        madvise(symmetric, size, MADV_COLLAPSE); /* where the kernel can */
    }
}

/* The library clears a large block by punching a hole, which a load then fills. */
static void use_cleared_block(struct churn *churn)
{
    char *block = shmem_calloc(4, MIB);
    CHECK(block && sum_of(block, 4 * MIB / PAGE) == 0);
    usleep(pick(churn, 3000));
    CHECK(sum_of(block, 4 * MIB / PAGE) == 0);
    for (size_t page = 0; page < 4 * MIB / PAGE; page += 16)
        *word_of(block, page) = 1;
    usleep(pick(churn, 3000));
    shmem_free(block);
}

static void check_sums(struct churn *churn)
{
    static uint64_t mine, all;
    shmem_barrier_all();
    mine = sum_of(churn->private, churn->pages) + sum_of(churn->symmetric, churn->pages) +
           sum_of(churn->moving, churn->moving_pages) + sum_of(statics, STATIC_BYTES / PAGE) -
           churn->changes;
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, &all, &mine, 1);
    CHECK(all == 0);
}

/* As Docker does, and as a kernel before 6.7 in effect does. */
static void forbid_tracking(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_userfaultfd, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                  &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
}

/* The argument is the MiB of private and of symmetric memory. With a second, the last rank may not
 * track writes. */
SCENARIO(churn)
{
    struct churn churn = {.pages = strtoul(arguments[0], NULL, 10) * MIB / PAGE,
                          .moving = map_pages(1),
                          .moving_pages = 1,
                          .random = (uint64_t)shmem_my_pe()};
    churn.private = map_pages(churn.pages);
    churn.symmetric = shmem_align(2 * MIB, churn.pages * PAGE);
    churn.inbox = shmem_malloc(BLOCK_BYTES);
    churn.landing = map_pages(BLOCK_BYTES / PAGE + 1);
    CHECK(churn.symmetric && churn.inbox && pipe(churn.pipe) == 0);
    for (size_t page = 0; page < churn.pages; page++)
        word_of(churn.private, page)[1] = word_of(churn.symmetric, page)[1] = page + 1;
    if (arguments[1] && shmem_my_pe() == shmem_n_pes() - 1)
        forbid_tracking();
    get_ready();
    for (uint64_t step = 1; !file_exists("finish"); step++) {
        for (int i = 0; i < CHANGES_PER_STEP; i++)
            add_one(&churn);
        if (pick(&churn, 8) == 0)
            rearrange(&churn);
        if (step % 4 == 1)
            move_blocks(&churn);
        if (step % 16 == 0)
            use_cleared_block(&churn);
        usleep(500);
    }
    check_sums(&churn);
}

/* Its place and size are never for long what a checkpoint has read of them. */
SCENARIO(moves_a_mapping)
{
    struct churn churn = {.moving = map_pages(1), .moving_pages = 1};
    get_ready();
    while (!file_exists("finish")) {
        move_mapping(&churn);
        ++*word_of(churn.moving, pick(&churn, churn.moving_pages));
        churn.changes++;
    }
    CHECK(sum_of(churn.moving, churn.moving_pages) == churn.changes);
}

/* As HDF5 does. The lock lasts until nobody uses the open file any more. */
SCENARIO(locks_a_file_anew)
{
    get_ready();
    for (int turn = 0; !file_exists("finish"); turn++) {
        const int fd = open("locked", O_RDWR | O_CREAT, 0600);
        CHECK(flock(fd, LOCK_EX | LOCK_NB) == 0);
        CHECK(write(fd, statics, STATIC_BYTES) == STATIC_BYTES);
        CHECK((turn % 2 ? close(fd) : fclose(fdopen(fd, "w"))) == 0);
    }
}

enum {
    INPUT_BYTES = 8 << 20
};

/* A file whose times are older than this is not read again while they stay the same. */
static void await_settling(const char *name)
{
    struct stat status;
    while (stat(name, &status) == 0 && status.st_ctime + 2 >= time(NULL))
        usleep(100000);
}

/* Maps the files `a` and `b`, each full of its name, in turn at one address. */
SCENARIO(maps_files_in_turn)
{
    char *input = map_pages(INPUT_BYTES / PAGE);
    await_settling("b");
    if (arguments[0])
        forbid_tracking();
    get_ready();
    for (int turn = 0; !file_exists("finish"); turn++) {
        const char *name = turn % 4 ? "a" : "b";
        const int fd = open(name, O_RDONLY);
        CHECK(mmap(input, INPUT_BYTES, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == input);
        close(fd);
        usleep(1000);
        for (size_t at = 0; at < INPUT_BYTES; at += 16 * PAGE)
            CHECK(input[at] == *name);
    }
}

static long count_huge_kibibytes(void)
{
    long count = 0;
    FILE *totals = fopen("/proc/self/smaps_rollup", "r");
    for (char line[256]; fgets(line, sizeof line, totals);)
        if (strncmp(line, "ShmemPmdMapped:", 15) == 0)
            count = atol(line + 15);
    fclose(totals);
    return count;
}

static void *scatter_writes(void *argument)
{
    struct churn *churn = argument;
    while (access("finish", F_OK) != 0) {
        add_through_pointer(word_of(churn->symmetric, pick(churn, churn->pages)),
                            (int)pick(churn, shmem_n_pes()));
        churn->changes++;
        usleep(100);
    }
    return NULL;
}

/* Huge pages are written during checkpoints, and one more is made after those. They must
 * be mapped as such in the end, if the kernel made them. */
SCENARIO(writes_huge_pages)
{
    static uint64_t mine, all;
    const size_t size = 48 * MIB;
    struct churn churn = {.pages = size / PAGE, .symmetric = shmem_align(2 * MIB, size + 2 * MIB)};
    memset(churn.symmetric, 0, size);
    for (size_t page = 0; page < churn.pages; page++)
        word_of(churn.symmetric, page)[1] = 1;
    mine = madvise(churn.symmetric, size, MADV_COLLAPSE) == 0;
    shmem_uint64_min_reduce(SHMEM_TEAM_WORLD, &all, &mine, 1);
    const bool has_huge_pages = all;
    pthread_t writer;
    CHECK(pthread_create(&writer, NULL, scatter_writes, &churn) == 0);
    int result = FARSPAN_CONTINUED;
    for (int round = 0; round < 4 && result == FARSPAN_CONTINUED; round++)
        CHECK((result = farspan_checkpoint()) != FARSPAN_FAILED);
    get_ready();
    CHECK(pthread_join(writer, NULL) == 0);
    shmem_barrier_all();
    char *next = shmem_ptr(churn.symmetric, (shmem_my_pe() + 1) % shmem_n_pes());
    mine = sum_of(churn.symmetric, churn.pages) + sum_of(next, churn.pages) - 2 * churn.changes;
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, &all, &mine, 1);
    CHECK(all == 0);
    if (!has_huge_pages || result == FARSPAN_RESTARTED)
        return;
    CHECK(count_huge_kibibytes() > (long)size / 1024);
    memset(churn.symmetric + size, 1, 2 * MIB);
    CHECK(madvise(churn.symmetric + size, 2 * MIB, MADV_COLLAPSE) == 0 || errno != EINVAL);
}

/* Between checkpoints, a child of each rank stores into the next rank's heap. */
SCENARIO(children_store)
{
    char *memory = shmem_calloc(64, PAGE);
    char *next = shmem_ptr(memory, (shmem_my_pe() + 1) % shmem_n_pes());
    CHECK(next);
    for (size_t page = 0; page < 64; page++)
        next[page * PAGE] = 1;
    for (size_t round = 0; round < 3; round++) {
        const pid_t child = fork();
        if (child == 0) {
            next[(32 + round) * PAGE]++;
            _exit(0);
        }
        CHECK(waitpid(child, NULL, 0) == child);
        CHECK(farspan_checkpoint() != FARSPAN_FAILED);
    }
    CHECK(memory[34 * PAGE] == 2);
}

static uint64_t first_value(size_t word, bool is_sparse)
{
    return is_sparse && word % (PAGE / sizeof(uint64_t)) ? 0 : mix(word, shmem_my_pe());
}

static void fail_to_write_image(void)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_FSIZE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){16 * PAGE, limit.rlim_max}) == 0);
    CHECK(farspan_checkpoint() == FARSPAN_FAILED);
    CHECK(setrlimit(RLIMIT_FSIZE, &limit) == 0);
}

/* The arguments are the MiB, and for each checkpoint the thousandths of the pages that change
 * before it, `pause` to wait for the file `go`, or `fail`. A restart checks every page. */
static void change_by_increments(char **arguments, bool is_sparse)
{
    const size_t pages = strtoul(arguments[0], NULL, 10) * MIB / PAGE;
    const size_t words = PAGE / sizeof(uint64_t);
    uint64_t *memory = shmem_malloc(pages * PAGE);
    uint8_t *versions = calloc(pages, 1);
    for (size_t i = 0; i < pages * words; i++)
        memory[i] = first_value(i, is_sparse);
    uint64_t random = 0;
    for (char **share = arguments + 1; *share; share++) {
        if (strcmp(*share, "fail") == 0) {
            fail_to_write_image();
            continue;
        }
        if (strcmp(*share, "pause") == 0) {
            get_ready();
            await_file("go");
        }
        const size_t count = pages * strtoul(*share, NULL, 10) / 1000;
        for (size_t i = 0; i < count; i++) {
            const size_t page = count == pages ? i : (random = mix(random, 1)) % pages;
            memory[page * words] = mix(page * words, shmem_my_pe()) + ++versions[page];
        }
        const int result = farspan_checkpoint();
        CHECK(result != FARSPAN_FAILED);
        if (result == FARSPAN_RESTARTED)
            break;
    }
    for (size_t i = 0; i < pages * words; i++)
        CHECK(memory[i] == first_value(i, is_sparse) + (i % words ? 0 : versions[i / words]));
    free(versions);
}

SCENARIO(increments)
{
    change_by_increments(arguments, false);
}

SCENARIO(increments_of_one_word_a_page)
{
    change_by_increments(arguments, true);
}

/* Two pages of small counters with the same XXH3 sum. */
SCENARIO(collides)
{
    static const uint64_t counts[2][16] = {{2, 3, 2, 0, 2, 3, 1, 3, 0, 0, 0, 2, 1, 2, 0, 3},
                                           {3, 1, 2, 1, 1, 3, 0, 0, 3, 1, 1, 0, 2, 1, 3, 2}};
    uint64_t *page = shmem_align(4096, 4096);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 16; i++)
            page[8 * i] = counts[round / 2][i];
        CHECK(farspan_checkpoint() != FARSPAN_FAILED);
    }
    for (int i = 0; i < 16; i++)
        CHECK(page[8 * i] == counts[1][i]);
}

/* Each life says how many mappings and descriptors it has, and takes a checkpoint. */
SCENARIO(takes_stock)
{
    do {
        shmem_barrier_all();
        int mappings = 0, descriptors = 0;
        FILE *maps = fopen("/proc/self/maps", "r");
        for (int letter; (letter = getc(maps)) != EOF;)
            mappings += letter == '\n';
        fclose(maps);
        for (int fd = 0; fd < 1000; fd++)
            descriptors += fcntl(fd, F_GETFD) >= 0;
        say("%d %d", mappings, descriptors);
    } while (farspan_checkpoint() == FARSPAN_RESTARTED);
}
