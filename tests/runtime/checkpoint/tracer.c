/* See ptrace(2). Only the one thread is traced, and the rest of its process runs on. */
#include "tests/runtime/checkpoint/tracer.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/runtime/checkpoint/jobs.h"

#define AT_SYSTEM_CALL (SIGTRAP | 0x80)
#define SAMPLE_STEP                                                              \
    11 /* a checkpoint makes over a thousand calls, and each strike is a restart \
        */

/* A thread's registers as it enters a system call. */
#ifdef __aarch64__
#define NUMBER(call) (call)->regs[8]
#define ARGUMENTS(call)                                   \
    {                                                     \
        (call)->regs[0], (call)->regs[1], (call)->regs[2] \
    }
#define RESULT(call) (call)->regs[0]
#define IS_ENTERING(call) ((call)->regs[7] == 0)
#else
#define NUMBER(call) (call)->orig_rax
#define ARGUMENTS(call)                       \
    {                                         \
        (call)->rdi, (call)->rsi, (call)->rdx \
    }
#define RESULT(call) (call)->rax
#define IS_ENTERING(call) ((call)->rax == (unsigned long long)-ENOSYS)
#endif

static bool transfer(int request, pid_t thread, long set, void *registers, size_t size)
{
    return ptrace(request, thread, set, &(struct iovec){registers, size}) == 0;
}

static bool is_in_folder(const char *path)
{
    return strstr(path, "/ck") && !strstr(path, "farspan.lock");
}

static bool names_folder(pid_t thread, unsigned long long address)
{
    char path[PATH_MAX] = "";
    snprintf(path, sizeof path, "/proc/%d/mem", thread);
    const int memory = open(path, O_RDONLY);
    cr_assert(pread(memory, path, sizeof path - 1, (off_t)address) > 0 && close(memory) == 0);
    return is_in_folder(path);
}

static const char *path_of(pid_t thread, unsigned long long fd)
{
    static char path[PATH_MAX];
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", thread, (int)fd);
    const ssize_t length = readlink(link, path, sizeof path - 1);
    path[length > 0 ? length : 0] = '\0';
    return path;
}

static bool opens_folder(pid_t thread, unsigned long long fd)
{
    return is_in_folder(path_of(thread, fd));
}

/* Whether the call is the last before rank 0 can tell that the image is written. */
static bool completes_image(pid_t thread, const struct user_regs_struct *call)
{
    const unsigned long long arguments[] = ARGUMENTS(call);
    const char *path = path_of(thread, arguments[0]);
    return (NUMBER(call) == SYS_fsync && strstr(path, ".partial/rank-")) ||
           (NUMBER(call) == SYS_close && strstr(path, ".partial/written-"));
}

static bool is_wanted(pid_t thread, const struct user_regs_struct *call, enum calls calls)
{
    const unsigned long long arguments[] = ARGUMENTS(call);
    switch (NUMBER(call)) {
#ifdef __aarch64__
    case SYS_mkdirat:
    case SYS_renameat:
        return names_folder(thread, arguments[1]);
#else
    case SYS_mkdir:
    case SYS_rename:
    case SYS_rmdir:
    case SYS_unlink:
        return names_folder(thread, arguments[0]);
#endif
    case SYS_unlinkat:
        return opens_folder(thread, arguments[0]) || names_folder(thread, arguments[1]);
    case SYS_openat:
        return arguments[2] & O_CREAT && names_folder(thread, arguments[1]);
    case SYS_fdatasync:
    case SYS_fsync:
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_write:
    case SYS_writev:
        return opens_folder(thread, arguments[0]);
    case SYS_sendto:
        return calls != CALLS_ON_FOLDER;
    default:
        return false;
    }
}

static void fail_call(pid_t thread, struct user_regs_struct call)
{
#ifdef __aarch64__
    cr_assert(transfer(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL, &(int){-1}, sizeof(int)));
#else
    NUMBER(&call) = -1ULL;
#endif
    RESULT(&call) = (unsigned long long)-EIO;
    cr_assert(transfer(PTRACE_SETREGSET, thread, NT_PRSTATUS, &call, sizeof call));
}

static bool has_exited(const struct command *command)
{
    siginfo_t info = {0};
    return waitid(P_PID, command->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

/* Returns once the thread has stopped at a call's entry, or false if it is gone or the command has
 * ended; in which case the thread is stopped too. */
static bool step(pid_t thread, const struct command *command, struct user_regs_struct *call)
{
    const struct timespec moment = {.tv_nsec = 1000000};
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, NULL);
    for (int status = 0;;) {
        const int number =
            status >> 16 || WSTOPSIG(status) == AT_SYSTEM_CALL ? 0 : WSTOPSIG(status);
        ptrace(PTRACE_SYSCALL, thread, NULL, number);
        while (waitpid(thread, &status, __WALL | WNOHANG) == 0) {
            if (has_exited(command))
                ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
            sigtimedwait(&children, NULL, &moment);
        }
        if (!WIFSTOPPED(status) || has_exited(command))
            return false;
        if (WSTOPSIG(status) == AT_SYSTEM_CALL &&
            transfer(PTRACE_GETREGSET, thread, NT_PRSTATUS, call, sizeof *call) &&
            IS_ENTERING(call))
            return true;
    }
}

static pid_t seize(const struct command *job, int rank)
{
    const pid_t thread = coordinator_thread(rank_process(job, rank));
    if (ptrace(PTRACE_SEIZE, thread, NULL, PTRACE_O_TRACESYSGOOD) != 0) {
        cr_assert_eq(errno, EPERM, "cannot trace thread %d: %s", thread, strerror(errno));
        cr_skip_test("ptrace is not allowed here");
    }
    cr_assert(ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) == 0);
    cr_assert(waitpid(thread, NULL, __WALL) == thread);
    return thread;
}

static void release(pid_t thread)
{
    if (ptrace(PTRACE_DETACH, thread, NULL, NULL) != 0)
        waitpid(thread, NULL, __WALL);
}

struct command *run_and_strike(const char *line, const struct command *job, int rank,
                               struct strike *strike)
{
    const pid_t thread = seize(job, rank);
    struct command *command = start("%s", line);
    struct user_regs_struct call;
    strike->landed = false;
    for (int made = 0, seen = 0; !strike->landed && step(thread, command, &call); made++) {
        const bool sampled = strike->calls == CALLS_SAMPLED && made % SAMPLE_STEP == 0;
        strike->landed =
            (sampled || is_wanted(thread, &call, strike->calls)) && seen++ == strike->at;
    }
    if (strike->landed && strike->blow == BLOW_ERROR)
        fail_call(thread, call);
    if (strike->landed && strike->blow == BLOW_KILL)
        cr_assert(kill(-job->pid, SIGKILL) == 0);
    release(thread);
    return finish(command);
}

void run_and_hold(const char *line, const struct command *job, int rank, const char *meanwhile)
{
    const pid_t thread = seize(job, rank);
    struct command *command = start("%s", line);
    struct user_regs_struct call;
    do
        cr_assert(step(thread, command, &call));
    while (!completes_image(thread, &call));
    cr_assert(step(thread, command, &call));
    assert_success(run("%s", meanwhile));
    release(thread);
    finish(command);
}

void cut_off_before_the_vote(struct command *job, bool has_local_storage, const char *blow)
{
    char command[512];
    snprintf(command, sizeof command,
             "until %s; do sleep 0.01; done; %s; while kill -0 %d 2>/dev/null; do sleep 0.01; done",
             has_local_storage
                 ? "test -s ck/checkpoint-000002.partial/written-0"
                 : "head -c 8 ck/checkpoint-000002.partial/rank-0.image | grep -q FSPIMAGE",
             blow, rank_process(job, 0));
    checkpoint();
    run_and_hold("farspan checkpoint ck", job, 1, command);
    cr_assert_neq(finish(job)->status, 0);
    const char *table = assert_success(run("farspan inspect ck"))->out;
    cr_assert(matches(table, has_local_storage ? "^ +2 +local " : "^ +2 +whole "), "%s", table);
    job = restart_job("");
    table = assert_success(run("farspan inspect ck"))->out;
    cr_assert(matches(table, "^ +2 +whole ") && matches(table, "^ +1 +whole "), "%s", table);
    finish_storm(job, 2);
    cr_assert(strstr(job->err, "resumed from checkpoint 2"), "%s", job->err);
}
