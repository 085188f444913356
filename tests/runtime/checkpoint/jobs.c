/* Everything here goes through the commands that users type. */
#include "tests/runtime/checkpoint/jobs.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void enter_scratch_folder(void)
{
    cr_assert(chdir(scratch_dir()) == 0);
    /* The installed library, unlike the one that the job was linked with, has its helpers near. */
    cr_assert(setenv("LD_LIBRARY_PATH", STAGE "/lib", 1) == 0);
}

void require_checkpoints(void)
{
    skip_if_sanitized("checkpoints");
    enter_scratch_folder();
    /* A rank that dies on purpose uses up one of these, and must not get it back. */
    setenv("FARSPAN_UNDO_EXCLUDE", "die.*", 1);
}

void require_lab(void)
{
    if (!getenv("FSP_TEST_LABS"))
        cr_skip_test("set FSP_TEST_LABS=1 to run the labs");
    require_checkpoints();
}

bool is_full_run(void)
{
    return getenv("FSP_TEST_FULL") != NULL;
}

struct command *start_job(const char *words, ...)
{
    char line[1024];
    va_list values;
    va_start(values, words);
    vsnprintf(line, sizeof line, words, values);
    va_end(values);
    struct command *job = start("exec oshrun --checkpoint-dir ck %s", line);
    await_output(job, "ready");
    return job;
}

struct command *restart_job(const char *options)
{
    struct command *job = start("exec farspan restart ck %s", options);
    await_output(job, "resumed from");
    return job;
}

int checkpoint(void)
{
    return atoi(assert_success(run("farspan checkpoint ck"))->out + strlen("checkpoint "));
}

void stop_job(struct command *job)
{
    assert_success(run("farspan checkpoint ck --stop"));
    assert_no_process_left(assert_status(finish(job), 75));
}

void kill_job(struct command *job)
{
    cr_assert(kill(-job->pid, SIGKILL) == 0);
    assert_status(finish(job), 128 + SIGKILL);
}

struct command *finish_job(struct command *job)
{
    cr_assert(close(creat("finish", 0600)) == 0);
    assert_success(finish(job));
    cr_assert(matches(job->out, "^done$"), "%s", job->out);
    cr_assert(unlink("finish") == 0);
    return job;
}

/* The undisturbed run is on shm, since an emulated adapter would take minutes for it. */
void finish_storm(struct command *job, int ranks)
{
    const char *result = strstr(finish_job(job)->out, "rounds ");
    cr_assert(result);
    const struct command *undisturbed = assert_success(
        run("mkdir -p plain && cd plain && rm -f journal && oshrun -np %d --transport shm " JOB
            " storm %d && cmp journal ../journal",
            ranks, atoi(result + strlen("rounds "))));
    cr_assert_str_eq(result, strstr(undisturbed->out, "rounds "));
}

static bool file_has(const char *path, const char *text, size_t length)
{
    static char bytes[1 << 18];
    const int fd = open(path, O_RDONLY);
    const ssize_t size = read(fd, bytes, sizeof bytes);
    close(fd);
    return size > 0 && memmem(bytes, size, text, length);
}

pid_t coordinator_thread(pid_t process)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/comm", process);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    pid_t thread = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (file_has(found.gl_pathv[i], "farspan-coord", strlen("farspan-coord")))
            thread = atoi(strstr(found.gl_pathv[i], "task/") + strlen("task/"));
    globfree(&found);
    cr_assert(thread, "process %d has no coordinator", process);
    return thread;
}

pid_t rank_process(const struct command *job, int rank)
{
    char variable[32];
    const int length = snprintf(variable, sizeof variable, "PMI_RANK=%d", rank);
    glob_t found = {0};
    glob("/proc/[0-9]*/environ", GLOB_NOSORT, NULL, &found);
    pid_t process = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const pid_t candidate = atoi(found.gl_pathv[i] + strlen("/proc/"));
        if (getsid(candidate) == job->pid && file_has(found.gl_pathv[i], variable, length + 1))
            process = candidate;
    }
    globfree(&found);
    cr_assert(process, "rank %d is gone: %s", rank, job->err);
    return process;
}

const char *whole_checkpoints(void)
{
    static char numbers[256];
    const char *table = assert_success(run("farspan inspect ck"))->out;
    size_t length = 0;
    for (const char *row = table; (row = strchr(row, '\n')) && *++row;)
        length += snprintf(numbers + length, sizeof numbers - length, " %d", atoi(row));
    return numbers + 1;
}

void flip_byte(const char *file, double fraction)
{
    const int fd = open(file, O_RDWR);
    cr_assert(fd >= 0, "%s", file);
    const off_t place = (off_t)((lseek(fd, 0, SEEK_END) - 1) * fraction);
    char byte;
    cr_assert(pread(fd, &byte, 1, place) == 1);
    byte ^= 0x10;
    cr_assert(pwrite(fd, &byte, 1, place) == 1 && close(fd) == 0);
}
