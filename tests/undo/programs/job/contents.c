/* Scenarios that change what files hold, through descriptors and mappings. */
#include <aio.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/undo/programs/job/job.h"

SCENARIO(appends)
{
    static int appended, written;
    if (step == 0) {
        appended = open_file("old.0", O_WRONLY | O_APPEND);
        written = open_file("written", O_WRONLY | O_CREAT | O_EXCL);
    }
    write_line(appended);
    write_line(written);
    const int first_opened_now = open_file(text("old.%d", step), O_WRONLY | O_APPEND);
    write_line(first_opened_now);
    close_file(first_opened_now);
    const int at_its_end = open_file("data", O_WRONLY);
    CHECK(lseek(at_its_end, 0, SEEK_END) > 0);
    write_line(at_its_end);
    close_file(at_its_end);
}

SCENARIO(writes_in_the_middle)
{
    static int fd;
    if (step == 0)
        fd = open_file("data", O_RDWR);
    increment(fd, 100);
    increment(fd, 100);
    increment(fd, 4096 * step);
    CHECK(lseek(fd, 8191 - step, SEEK_SET) > 0);
    write_line(fd);
    CHECK(lseek(fd, -1, SEEK_END) > 0);
    write_line(fd);
    const int unreadable = open_file(text("old.%d", step), O_WRONLY);
    write_line(unreadable);
    close_file(unreadable);
}

SCENARIO(writes_through_copied_descriptors)
{
    static int fd;
    if (step == 0)
        fd = open_file("data", O_RDWR | O_APPEND);
    CHECK(fcntl(fd, F_SETFL, step % 2 ? O_APPEND : 0) == 0 && lseek(fd, 9 * step, SEEK_SET) >= 0);
    const int copies[] = {dup(fd), dup2(fd, 700), dup3(fd, 701, O_CLOEXEC), fcntl(fd, F_DUPFD, 9),
                          open_file(text("/proc/self/fd/%d", fd), O_WRONLY)};
    for (size_t i = 0; i < sizeof copies / sizeof *copies; i++) {
        write_line(copies[i]);
        close_file(copies[i]);
    }
}

SCENARIO(truncates)
{
    static int fd;
    if (step == 0)
        fd = open_file("data", O_RDWR);
    CHECK(ftruncate(fd, size_of(fd) - 5000) == 0 && ftruncate(fd, size_of(fd) + 1000) == 0);
    increment(fd, size_of(fd) - 500);
    CHECK(truncate(text("old.%d", step), step % 2 ? 3 : 9000) == 0);
}

SCENARIO(allocates_and_punches_holes)
{
    const int fd = open_file("data", O_RDWR);
    CHECK(posix_fallocate(fd, size_of(fd), 3000) == 0);
    /* Not every file system can. */
    (void)fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 4500 * step, 4200);
    close_file(fd);
}

SCENARIO(rewrites)
{
    const int before = open_file("data", O_RDONLY);
    const off_t size = size_of(before);
    close_file(before);
    const int fd = open_file("data", O_WRONLY | O_TRUNC);
    for (off_t line = 0; line < size % 7 + step; line++)
        write_line(fd);
    close_file(fd);
    const int other = creat(text("old.%d", step), 0600);
    write_line(other);
    close_file(other);
}

SCENARIO(writes_vectors)
{
    const int fd = open_file("data", O_RDWR);
    char *word = (char *)text("<%d>", step);
    const struct iovec parts[] = {{word, 3}, {word, 2}};
    CHECK(lseek(fd, 10 * step, SEEK_SET) >= 0 && writev(fd, parts, 2) == 5);
    CHECK(pwritev(fd, parts, 2, 10000 + 10 * step) == 5);
    CHECK(pwritev2(fd, parts, 2, 20000 + 10 * step, 0) == 5);
    CHECK(pwritev2(fd, parts, 2, 0, RWF_APPEND) == 5);
    close_file(fd);
}

SCENARIO(prints_to_a_descriptor)
{
    static int fd;
    if (step == 0)
        fd = open_file("data", O_WRONLY);
    CHECK(dprintf(fd, "step %d\n", step) > 0);
    const int log = open_file("old.0", O_WRONLY | O_APPEND);
    CHECK(dprintf(log, "step %d\n", step) > 0);
    close_file(log);
}

SCENARIO(copies_in_the_kernel)
{
    const int from = open_file(text("old.%d", step), O_RDONLY);
    const int to = open_file("data", O_WRONLY);
    CHECK(lseek(to, 100 * step, SEEK_SET) >= 0 && sendfile(to, from, NULL, 6) == 6);
    CHECK(lseek(to, 0, SEEK_END) > 0 && sendfile(to, from, &(off_t){0}, 6) == 6);
    CHECK(copy_file_range(from, &(off64_t){0}, to, &(off64_t){10000 + 100 * step}, 6, 0) == 6);
    CHECK(copy_file_range(from, &(off64_t){0}, to, NULL, 6, 0) == 6);
    int ends[2];
    CHECK(pipe(ends) == 0);
    write_line(ends[1]);
    CHECK(splice(ends[0], NULL, to, &(off64_t){20000 + 100 * step}, 2, 0) == 2);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0 && close(from) == 0 && close(to) == 0);
}

SCENARIO(writes_asynchronously)
{
    struct aiocb request = {.aio_fildes = open_file("data", O_WRONLY),
                            .aio_offset = 100 * step,
                            .aio_buf = "aio",
                            .aio_nbytes = 3};
    CHECK(aio_write(&request) == 0);
    while (aio_error(&request) == EINPROGRESS)
        aio_suspend((const struct aiocb *[]){&request}, 1, NULL);
    CHECK(aio_return(&request) == 3);
    close_file(request.aio_fildes);
}

SCENARIO(calls_syscall)
{
    const long fd = syscall(SYS_openat, AT_FDCWD, "data", O_WRONLY);
    CHECK(syscall(SYS_pwrite64, fd, "call", 4L, 100L * step) == 4 && syscall(SYS_close, fd) == 0);
    CHECK(syscall(SYS_renameat2, AT_FDCWD, text("old.%d", step), AT_FDCWD, "moved", 0) == 0);
}

SCENARIO(keeps_a_mapping)
{
    static uint8_t *bytes;
    if (step == 0) {
        const int fd = open_file("data", O_RDWR);
        bytes = map_shared(fd, 40960, 4096);
        close_file(fd);
    }
    bytes[7]++;
    bytes[4096 * step]++;
}

SCENARIO(maps_an_open_file_later)
{
    static int fd;
    static uint8_t *bytes;
    if (step == 0)
        fd = open_file("data", O_RDWR);
    if (step == 4)
        bytes = map_shared(fd, 4096, 0);
    if (bytes)
        bytes[step]++;
}

SCENARIO(maps_for_a_moment)
{
    const int fd = open_file("data", O_RDWR);
    uint8_t *bytes = map_shared(fd, 8192, 4096 * (step / 2));
    close_file(fd);
    bytes[5000]++;
    const size_t into_page = (uintptr_t)bytes % getpagesize();
    CHECK(munmap(bytes - into_page, into_page + 8192) == 0);
}

SCENARIO(makes_a_mapping_writable_later)
{
    static uint8_t *bytes;
    if (step == 0) {
        const int fd = open_file("data", O_RDWR);
        bytes = mmap(NULL, 8192, PROT_READ, MAP_SHARED, fd, 0);
        close_file(fd);
    }
    CHECK(mprotect(bytes, 8192, PROT_READ | PROT_WRITE) == 0);
    bytes[5000]++;
    CHECK(mprotect(bytes, 8192, PROT_READ) == 0);
}

SCENARIO(grows_a_mapping)
{
    static int fd;
    static uint8_t *bytes;
    if (step == 0) {
        fd = open_file("data", O_RDWR);
        bytes = map_shared(fd, 8192, 0);
    }
    const size_t size = 8192 * (size_t)(step + 2);
    CHECK((off_t)size <= size_of(fd) || ftruncate(fd, (off_t)size) == 0);
    bytes = mremap(bytes, size - 8192, size, MREMAP_MAYMOVE);
    CHECK(bytes != MAP_FAILED);
    bytes[0]++;
    bytes[size - 1]++;
}

static void *increment_a_stripe(void *first)
{
    const int fd = open_file("data", O_RDWR);
    for (off_t offset = *(off_t *)first; offset < 40000; offset += 1000)
        increment(fd, offset);
    close_file(fd);
    return NULL;
}

SCENARIO(writes_from_threads)
{
    pthread_t threads[4];
    off_t firsts[] = {0, 1, 2, 3};
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, increment_a_stripe, &firsts[i]) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static sigjmp_buf before_the_call;

static void jump_back(int number)
{
    siglongjmp(before_the_call, number);
}

static void *write_a_line(void *fd)
{
    write_line(*(int *)fd);
    return NULL;
}

/* A call that passes the limit on a file's size raises its signal as it returns. */
SCENARIO(jumps_out_of_writes)
{
    static int fd;
    if (step == 0)
        fd = open_file("data", O_WRONLY);
    write_line(fd);
    struct rlimit usual;
    const off_t limit = (off_t)1 << 40;
    CHECK(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, jump_back) != SIG_ERR);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, usual.rlim_max}) == 0);
    if (!sigsetjmp(before_the_call, true))
        CHECK(pwrite(fd, "x", 1, limit) == 0);
    if (!sigsetjmp(before_the_call, true))
        CHECK(ftruncate(fd, limit + 1) == 1);
    CHECK(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    pthread_t other;
    CHECK(pthread_create(&other, NULL, write_a_line, &fd) == 0 && pthread_join(other, NULL) == 0);
}

/* The ranks' bytes are neighbours, and each byte passes from rank to rank. */
SCENARIO(shares_files)
{
    static int fd, log;
    static uint8_t *bytes;
    if (step == 0) {
        fd = open_file("data", O_RDWR);
        log = open_file("log", O_WRONLY | O_CREAT | O_APPEND);
        bytes = map_shared(fd, 4096, 8192);
    }
    const int place = (shmem_my_pe() + step) % shmem_n_pes();
    increment(fd, place);
    bytes[place]++;
    write_line(log);
    for (int turn = 0; turn < shmem_n_pes(); turn++) {
        shmem_barrier_all();
        if (turn != place)
            continue;
        increment(fd, 20000);
        increment(fd, size_of(fd));
        put_line("old.0", "a");
        const int moves = step * shmem_n_pes() + turn;
        CHECK(rename(moves ? text("baton.%d", moves) : "old.1", text("baton.%d", moves + 1)) == 0);
    }
}

SCENARIO(writes_beside_anothers_mapping)
{
    static int fd;
    static uint8_t *bytes;
    if (step == 0)
        fd = open_file("data", O_RDWR);
    if (step == 0 && shmem_my_pe() == 0)
        bytes = map_shared(fd, 4096, 0);
    if (bytes)
        bytes[step]++;
    else
        increment(fd, 20000);
}

/* One line may be the end of another, and long ones begin alike. The descriptor has had a copy, so
 * its offset is no proof of where a line went. */
SCENARIO(appends_similar_lines)
{
    static int log;
    if (step == 0) {
        log = open_file("old.0", O_WRONLY | O_APPEND);
        close_file(dup(log));
    }
    for (int turn = 0; turn < 12; turn++) {
        shmem_barrier_all();
        const int length = (turn < 6 ? 8 : 70) - turn * 5 % 7;
        if (turn % shmem_n_pes() == shmem_my_pe())
            CHECK(dprintf(log, "%0*d\n", length, 0) > 0);
    }
}

/* Rank 1 first writes to each file at about the time that rank 0 takes its name away. */
SCENARIO(writes_to_files_as_they_move)
{
    for (int i = 0; i < 8; i++) {
        const char *name = text("log.%d", i);
        if (step == 0)
            put_line(name, "a");
        const int fd = open_file(name, O_WRONLY | O_APPEND);
        shmem_barrier_all();
        if (shmem_my_pe() == 0) {
            CHECK((i % 2 ? unlink(name) : rename(name, text("log.%d.%d", i, step))) == 0);
        } else {
            usleep(50 << i / 2);
            write_line(fd);
        }
        shmem_barrier_all();
        close_file(fd);
        if (shmem_my_pe() == 0)
            put_line(name, "wx");
    }
}

/* The pauses let rank 1's first change to each file fall within a rename, or beside it. */
SCENARIO(changes_files_as_their_folder_moves)
{
    for (int i = 0; i < 8; i++) {
        const int move = 8 * step + i;
        const int folder = open_file(move ? text("tree.%d", move) : "tree", O_DIRECTORY);
        const int fd = openat(folder, text("log.%d", i), O_WRONLY | O_CREAT | O_APPEND, 0644);
        shmem_barrier_all();
        if (shmem_my_pe() == 0) {
            CHECK(rename(move ? text("tree.%d", move) : "tree", text("tree.%d", move + 1)) == 0);
        } else {
            usleep(50 << i / 2);
            if (i % 2)
                CHECK(mkdirat(folder, text("new.%d", move), 0755) == 0);
            write_line(fd);
        }
        shmem_barrier_all();
        close_file(fd);
        close_file(folder);
    }
}

/* Closing any descriptor of a file drops the process's locks on it, so the undo log must not. */
SCENARIO(holds_a_lock)
{
    static int fd;
    if (step == 0) {
        fd = open_file("data", O_WRONLY);
        CHECK(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK, .l_len = 100}) == 0);
    }
    write_line(fd);
    CHECK(ftruncate(fd, size_of(fd) - 10) == 0 && truncate("data", size_of(fd) - 10) == 0);
    CHECK(link("data", "alias") == 0 && unlink("alias") == 0);
}

SCENARIO(updates_a_huge_file)
{
    const int fd = open_file("huge", O_RDWR);
    increment(fd, (off_t)5 << 30);
    close_file(fd);
}

SCENARIO(overwrites_a_mebibyte)
{
    static char block[1 << 20];
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = (char)random();
    const int fd = open_file("data", O_WRONLY);
    CHECK(write(fd, block, sizeof block) == sizeof block);
    close_file(fd);
}

SCENARIO(appends_a_mebibyte)
{
    static char block[1 << 14];
    memset(block, 'a' + step, sizeof block);
    const int fd = open_file("data", O_WRONLY | O_APPEND);
    for (int i = 0; i < 64; i++)
        CHECK(write(fd, block, sizeof block) == sizeof block);
    close_file(fd);
}

#if defined(__x86_64__)
static long raw_pwrite(long fd, const void *bytes, long size, long offset)
{
    long result = SYS_pwrite64;
    register long fourth __asm__("r10") = offset;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(fd), "S"(bytes), "d"(size), "r"(fourth)
                     : "rcx", "r11", "memory");
    return result;
}
#elif defined(__aarch64__)
static long raw_pwrite(long fd, const void *bytes, long size, long offset)
{
    register long x0 __asm__("x0") = fd;
    register const void *x1 __asm__("x1") = bytes;
    register long x2 __asm__("x2") = size;
    register long x3 __asm__("x3") = offset;
    register long x8 __asm__("x8") = SYS_pwrite64;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x1), "r"(x2), "r"(x3), "r"(x8) : "memory");
    return x0;
}
#endif

/* No wrapper sees what this writes to `data`. */
SCENARIO(bypasses_libc)
{
    static int fd;
    if (step == 0)
        fd = open_file("data", O_RDWR);
    put_line("old.0", "a");
    CHECK(raw_pwrite(fd, "raw", 3, 20000 + 3 * step) == 3);
}
