/* Commands run under sh, with their output kept in memory files. */
#include "tests/support/command.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <regex.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/os/compat.h"

/* Only a hang takes this long, however busy the machine. */
#define PATIENCE (300 * FSP_SECOND)
#define SHOWN "`%s`\n--- stdout\n%.4000s--- stderr\n%.4000s"

enum {
    MOST_COMMANDS = 4096
};

static char scratch[] = "/tmp/farspan-test.XXXXXX";
static pid_t scratch_owner;
static struct command commands[MOST_COMMANDS];
static int command_count;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

static void clean_up(void)
{
    if (getpid() != scratch_owner)
        return;
    for (int i = 0; i < command_count; i++)
        if (commands[i].status < 0)
            kill(-commands[i].pid, SIGKILL);
    nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_dir(void)
{
    if (!scratch_owner) {
        cr_assert(mkdtemp(scratch));
        scratch_owner = getpid();
        atexit(clean_up);
    }
    return scratch;
}

static int capture_file(void)
{
    int fd = memfd_create("output", MFD_CLOEXEC);
    cr_assert(fd >= 0 && fcntl(fd, F_SETFL, O_APPEND) == 0);
    return fd;
}

/* A restart cuts the job's output back, so the file may shrink while it is read. */
static void reread(int fd, char **text)
{
    struct stat status;
    cr_assert(fstat(fd, &status) == 0);
    *text = realloc(*text, status.st_size + 1);
    cr_assert(*text);
    const ssize_t length = pread(fd, *text, status.st_size, 0);
    cr_assert(length >= 0);
    (*text)[length] = '\0';
}

static _Noreturn void become(const struct command *command, const char *path)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(command->out_fd, STDOUT_FILENO);
    dup2(command->err_fd, STDERR_FILENO);
    fsp_close_from(STDERR_FILENO + 1);
    setenv("PATH", path, 1);
    unsetenv("BXFI_MAP"); /* or a Criterion program would take itself for this test's worker */
    if (chdir(scratch) == 0)
        execl("/bin/sh", "sh", "-c", command->line, NULL);
    _exit(127);
}

struct command *start(const char *format, ...)
{
    cr_assert(command_count < MOST_COMMANDS);
    struct command *command = &commands[command_count];
    va_list values;
    va_start(values, format);
    cr_assert(vasprintf(&command->line, format, values) >= 0);
    va_end(values);

    char *path;
    cr_assert(asprintf(&path, STAGE "/bin:%s", getenv("PATH")) >= 0);
    scratch_dir();
    command->out_fd = capture_file();
    command->err_fd = capture_file();
    command->pid = fork();
    cr_assert(command->pid >= 0);
    if (command->pid == 0)
        become(command, path);
    command->status = -1;
    command_count++;
    free(path);
    return command;
}

/* Brings the status and the output up to date. */
static bool has_ended(struct command *command)
{
    int status;
    if (command->status >= 0)
        return true;
    const bool ended = waitpid(command->pid, &status, WNOHANG) == command->pid;
    reread(command->out_fd, &command->out);
    reread(command->err_fd, &command->err);
    if (ended) {
        command->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        close(command->out_fd);
        close(command->err_fd);
    }
    return ended;
}

static void pause_until_hung(struct command *command, int64_t began)
{
    const int64_t waited = fsp_now() - began;
    if (waited > PATIENCE) {
        kill(-command->pid, SIGKILL);
        cr_assert_fail("hung: " SHOWN, command->line, command->out, command->err);
    }
    usleep(waited < FSP_SECOND ? 2000 : 20000);
}

struct command *finish(struct command *command)
{
    for (const int64_t began = fsp_now(); !has_ended(command);)
        pause_until_hung(command, began);
    return command;
}

void await_output(struct command *command, const char *text)
{
    for (const int64_t began = fsp_now();; pause_until_hung(command, began)) {
        const bool ended = has_ended(command);
        if (strstr(command->out, text) || strstr(command->err, text))
            return;
        cr_assert_not(ended, "ended with status %d before printing '%s': " SHOWN, command->status,
                      text, command->line, command->out, command->err);
    }
}

/* A request often fails because its job has, and only the job says why. */
static void show_unfinished(void)
{
    for (struct command *command = commands; command < commands + command_count; command++) {
        if (command->status >= 0)
            continue;
        has_ended(command);
        cr_log_error("meanwhile, with status %d: " SHOWN, command->status, command->line,
                     command->out, command->err);
    }
}

struct command *assert_status(struct command *command, int status)
{
    if (command->status != status)
        show_unfinished();
    cr_assert_eq(command->status, status, "status %d, not %d: " SHOWN, command->status, status,
                 command->line, command->out, command->err);
    return command;
}

struct command *assert_success(struct command *command)
{
    return assert_status(command, 0);
}

void assert_one_error(struct command *command, const char *pattern)
{
    cr_assert(command->status != 0 && count_of(command->err, "\n") == 1 &&
                  matches(command->err, pattern),
              "status %d; expected one error like /%s/: " SHOWN, command->status, pattern,
              command->line, command->out, command->err);
}

bool matches(const char *text, const char *pattern)
{
    regex_t regex;
    cr_assert(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB | REG_NEWLINE) == 0);
    const bool found = regexec(&regex, text, 0, NULL, 0) == 0;
    regfree(&regex);
    return found;
}

int count_of(const char *text, const char *needle)
{
    int count = 0;
    for (; (text = strstr(text, needle)); text += strlen(needle))
        count++;
    return count;
}

void skip_if_sanitized(const char *what)
{
    if (*SANITIZER_FLAGS)
        cr_skip_test("a sanitizer rules out %s", what);
}
