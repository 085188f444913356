/* GASNet tools: the clock, the process and its host. */
#include <gasnet_tools.h>
#include <sys/resource.h>
#include <xxhash.h>

#include "base/clock.h"
#include "base/log.h"

static char host_name[HOST_NAME_MAX + 1];
static char program_path[PATH_MAX];

gasnett_tick_t gasnett_ticks_now(void)
{
    return (gasnett_tick_t)fsp_now();
}

int gasnett_nsleep(uint64_t nanoseconds)
{
    const struct timespec delay =
        fsp_timespec((int64_t)FSP_MIN(nanoseconds, (uint64_t)FSP_FOREVER));
    return nanoseconds ? nanosleep(&delay, NULL) : 0;
}

static void find_names(void)
{
    gethostname(host_name, sizeof host_name - 1);
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
}

static const char *once_found(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_names);
    return name;
}

const char *gasnett_gethostname(void)
{
    return once_found(host_name);
}

const char *gasnett_exe_name(void)
{
    return once_found(program_path);
}

int gasnett_maximize_rlimit(int resource, const char *name)
{
    char key[64];
    snprintf(key, sizeof key, "GASNET_MAXIMIZE_%s", name);
    if (!gasnett_getenv_yesno_withdefault(key, 1))
        return 1;
    struct rlimit limit;
    if (getrlimit((__rlimit_resource_t)resource, &limit) != 0)
        return 0;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit((__rlimit_resource_t)resource, &limit) == 0;
}

#define MAXIMIZE(resource) gasnett_maximize_rlimit(resource, #resource)

int gasnett_maximize_rlimits(void)
{
    return MAXIMIZE(RLIMIT_CPU) & MAXIMIZE(RLIMIT_DATA) & MAXIMIZE(RLIMIT_RSS) &
           MAXIMIZE(RLIMIT_STACK) & MAXIMIZE(RLIMIT_AS);
}

int gasnett_set_affinity(int processor)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((unsigned)processor % (unsigned)gasnett_cpu_count(), &only);
    return sched_setaffinity(0, sizeof only, &only);
}

gasnett_sighandlerfn_t gasnett_reghandler(int number, gasnett_sighandlerfn_t handler)
{
    const gasnett_sighandlerfn_t previous = signal(number, handler);
    if (previous == SIG_ERR)
        fsp_fatal("%s: signal %d: %m", __func__, number);
    return previous;
}

uint64_t gasnett_checksum(const void *bytes, int length)
{
    return XXH3_64bits(bytes, (size_t)FSP_MAX(length, 0));
}
