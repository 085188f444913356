/* GASNet tools: fatal errors, backtraces, and waiting for a debugger. */
#include <execinfo.h>
#include <gasnet_tools.h>
#include <stdarg.h>

#include "base/log.h"
#include "base/os/flush.h"

#pragma weak gasnett_backtrace_user

enum {
    MOST_FRAMES = 128
};

/* The first backtrace loads a library, which a signal handler could not safely do. */
void gasnett_backtrace_init(const char *program)
{
    (void)program;
    void *frame;
    backtrace(&frame, 1);
}

static int client_has_traced(int fd)
{
    const char *types = getenv("GASNET_BACKTRACE_TYPE");
    const gasnett_backtrace_type_t *own = &gasnett_backtrace_user;
    return own && own->name && own->fnp && (!types || strcasestr(types, own->name)) &&
           own->fnp(fd) == 0;
}

int gasnett_print_backtrace(int fd)
{
    void *frames[MOST_FRAMES];
    if (!client_has_traced(fd))
        backtrace_symbols_fd(frames, backtrace(frames, MOST_FRAMES), fd);
    return 0;
}

static int print_backtrace_if_enabled(int fd)
{
    return gasnett_getenv_yesno_withdefault("GASNET_BACKTRACE", 0) ? gasnett_print_backtrace(fd)
                                                                   : 1;
}

int (*gasnett_print_backtrace_ifenabled)(int fd) = print_backtrace_if_enabled;

void gasnett_freezeForDebuggerNow(volatile int *flag, const char *flag_name)
{
    fsp_log("process %d on %s waits for a debugger; to go on, set %s to 0", getpid(),
            gasnett_gethostname(), flag_name);
    for (*flag = 1; *flag;)
        sleep(1);
}

void gasnett_freezeForDebuggerErr(void)
{
    static volatile int gasnet_frozen;
    if (gasnett_getenv_yesno_withdefault("GASNET_FREEZE_ON_ERROR", 0))
        gasnett_freezeForDebuggerNow(&gasnet_frozen, "gasnet_frozen");
}

void farspan_gasnet_abort(const char *place, const char *format, ...)
{
    char text[FSP_LOG_LINE_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fsp_flush_streams();
    fsp_log("%s%s%s", place ? place : "", place ? ": " : "", text);
    gasnett_freezeForDebuggerErr();
    gasnett_print_backtrace_ifenabled(STDERR_FILENO);
    abort();
}
