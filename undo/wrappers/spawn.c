/* Calls that run another program. */
#include <alloca.h>
#include <stdarg.h>

#include "image/linking/real.h"
#include "image/wrappers/proc_path.h"
#include "undo/log/state.h"
#include "undo/process/children.h"
#include "undo/wrappers/spawn_actions.h"

struct program {
    const char *path; /* or null, for `fd` */
    bool searched;
    char *const *arguments;
    int fd;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    char *const *environment;
};

static int execute(void *context, char *const *environment)
{
    const struct program *program = context;
    if (!program->path)
        return REAL(fexecve)(program->fd, program->arguments, environment);
    const char *path = program->path;
    FSP_TRANSLATE_PROC_PATH(path);
    return (program->searched ? REAL(execvpe) : REAL(execve))(path, program->arguments,
                                                              environment);
}

int __wrap_execve(const char *path, char *const arguments[], char *const environment[])
{
    return fsp_undo_with_environment(environment, execute,
                                     &(struct program){path, .arguments = arguments});
}

int __wrap_execvpe(const char *path, char *const arguments[], char *const environment[])
{
    return fsp_undo_with_environment(environment, execute,
                                     &(struct program){path, true, .arguments = arguments});
}

int __wrap_fexecve(int fd, char *const arguments[], char *const environment[])
{
    return fsp_undo_with_environment(environment, execute,
                                     &(struct program){.fd = fd, .arguments = arguments});
}

int __wrap_execv(const char *path, char *const arguments[])
{
    return __wrap_execve(path, arguments, environ);
}

int __wrap_execvp(const char *path, char *const arguments[])
{
    return __wrap_execvpe(path, arguments, environ);
}

static int execute_list(const char *path, bool searched, bool has_environment, const char *first,
                        va_list rest)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 1;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)(uintptr_t)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    return fsp_undo_with_environment(has_environment ? va_arg(rest, char **) : environ, execute,
                                     &(struct program){path, searched, .arguments = arguments});
}

#define DEFINE_EXECL(name, searched, has_environment)                                  \
    int __wrap_##name(const char *path, const char *first, ...)                        \
    {                                                                                  \
        va_list rest;                                                                  \
        va_start(rest, first);                                                         \
        const int result = execute_list(path, searched, has_environment, first, rest); \
        va_end(rest);                                                                  \
        return result;                                                                 \
    }

DEFINE_EXECL(execl, false, false)
DEFINE_EXECL(execle, false, true)
DEFINE_EXECL(execlp, true, false)

static int spawn_with_actions(void *context, const posix_spawn_file_actions_t *actions)
{
    const struct program *program = context;
    const char *path = program->path;
    FSP_TRANSLATE_PROC_PATH(path);
    return (program->searched ? REAL(posix_spawnp) : REAL(posix_spawn))(
        program->child, path, actions, program->attributes, program->arguments,
        program->environment);
}

static int spawn(void *context, char *const *environment)
{
    struct program *program = context;
    program->environment = environment;
    return fsp_spawn_with_actions(program->actions, spawn_with_actions, program);
}

#define DEFINE_SPAWN(name, searched)                                                             \
    int __wrap_##name(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions, \
                      const posix_spawnattr_t *attributes, char *const arguments[],              \
                      char *const environment[])                                                 \
    {                                                                                            \
        struct program program = {                                                               \
            path, searched, arguments, -1, child, actions, attributes, NULL};                    \
        fsp_undo_spawn_begins();                                                                 \
        const int result = fsp_undo_with_environment(environment, spawn, &program);              \
        fsp_undo_spawn_ends(NULL);                                                               \
        return result;                                                                           \
    }

DEFINE_SPAWN(posix_spawn, false)
DEFINE_SPAWN(posix_spawnp, true)

static void end_command(void *command)
{
    free(command);
    fsp_undo_spawn_ends(NULL);
}

int __wrap_system(const char *command)
{
    if (!command || !fsp_undo_is_recording())
        return REAL(system)(command);
    fsp_undo_spawn_begins();
    char *wrapped = fsp_undo_shell_command(command);
    int status;
    pthread_cleanup_push(end_command, wrapped);
    status = wrapped ? REAL(system)(wrapped) : -1;
    pthread_cleanup_pop(true);
    return status;
}

FILE *__wrap_popen(const char *command, const char *mode)
{
    if (!fsp_undo_is_recording())
        return REAL(popen)(command, mode);
    fsp_undo_spawn_begins();
    char *wrapped = fsp_undo_shell_command(command);
    FILE *stream = wrapped ? REAL(popen)(wrapped, mode) : NULL;
    end_command(wrapped);
    return stream;
}
