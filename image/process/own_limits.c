/* Wrappers see which limits the program sets, even to the value that they had. */
#include "image/process/own_limits.h"

#include <errno.h>

#include "base/compiler.h"
#include "base/log.h"
#include "base/os/io.h"
#include "base/os/listing.h"
#include "base/os/pid.h"
#include "image/linking/real.h"
#include "image/process/virtual_ids.h"

static const char *const names[RLIM_NLIMITS] = {
#define NAMED(name) [name] = #name
    NAMED(RLIMIT_AS),     NAMED(RLIMIT_CORE),   NAMED(RLIMIT_CPU),        NAMED(RLIMIT_DATA),
    NAMED(RLIMIT_FSIZE),  NAMED(RLIMIT_LOCKS),  NAMED(RLIMIT_MEMLOCK),    NAMED(RLIMIT_MSGQUEUE),
    NAMED(RLIMIT_NICE),   NAMED(RLIMIT_NOFILE), NAMED(RLIMIT_NPROC),      NAMED(RLIMIT_RSS),
    NAMED(RLIMIT_RTPRIO), NAMED(RLIMIT_RTTIME), NAMED(RLIMIT_SIGPENDING), NAMED(RLIMIT_STACK),
#undef NAMED
};

static struct {
    bool owns_soft;
    bool owns_hard;
    struct rlimit saved;
} limits[RLIM_NLIMITS];

static struct rlimit limit_now(int resource)
{
    struct rlimit limit = {0};
    getrlimit((__rlimit_resource_t)resource, &limit);
    return limit;
}

/* To set the soft limit, a program must pass the hard one back as it found it. */
static void note_own(int resource, const struct rlimit *before)
{
    const struct rlimit now = limit_now(resource);
    limits[resource].owns_soft = true;
    limits[resource].owns_hard |= now.rlim_max != before->rlim_max || now.rlim_max == now.rlim_cur;
}

int __wrap_prlimit(pid_t process, __rlimit_resource_t resource, const struct rlimit *wanted,
                   struct rlimit *before)
{
    FSP_HOLD_IDS;
    struct rlimit own;
    before = before ?: &own;
    const pid_t id = fsp_task_id(process);
    const int result = REAL(prlimit)(id, resource, wanted, before);
    if (result == 0 && wanted && resource < RLIM_NLIMITS && (id == 0 || id == fsp_kernel_pid()))
        note_own((int)resource, before);
    return result;
}

int __wrap_prlimit64(pid_t process, __rlimit_resource_t resource, const struct rlimit64 *wanted,
                     struct rlimit64 *before)
{
    return __wrap_prlimit(process, resource, (const void *)wanted, (void *)before);
}

int __wrap_setrlimit(__rlimit_resource_t resource, const struct rlimit *wanted)
{
    return __wrap_prlimit(0, resource, wanted, NULL);
}

int __wrap_setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *wanted)
{
    return __wrap_prlimit64(0, resource, wanted, NULL);
}

void fsp_limits_guess_own(void)
{
    const int saved_errno = errno;
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit given;
        const struct rlimit now = limit_now(resource);
        if (REAL(prlimit)(REAL(getppid)(), (__rlimit_resource_t)resource, NULL, &given) == 0 &&
            (now.rlim_cur != given.rlim_cur || now.rlim_max != given.rlim_max))
            note_own(resource, &given);
    }
    errno = saved_errno;
}

void fsp_limits_note(void)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++)
        limits[resource].saved = limit_now(resource);
}

static enum fsp_status check_below(void *limit, int fd)
{
    return (rlim_t)fd < *(const rlim_t *)limit ? FSP_OK : FSP_AGAIN;
}

/* A lower limit cannot hold the descriptors that are open, and would make the stack overflow where
 * it did not before. */
static bool is_too_low(int resource, rlim_t soft)
{
    return soft < limits[resource].saved.rlim_cur &&
           (resource == RLIMIT_STACK ||
            (resource == RLIMIT_NOFILE &&
             fsp_each_number(FSP_DESCRIPTOR_FOLDER, check_below, &soft) != FSP_OK));
}

static bool set_limit(int resource, rlim_t soft, rlim_t hard)
{
    return REAL(setrlimit)((__rlimit_resource_t)resource,
                           &(struct rlimit){FSP_MIN(soft, hard), hard}) == 0;
}

void fsp_limits_restore(void)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        const struct rlimit given = limit_now(resource);
        const struct rlimit saved = limits[resource].saved;
        const bool is_own = limits[resource].owns_soft;
        if (!is_own && !is_too_low(resource, given.rlim_cur))
            continue;
        rlim_t hard = limits[resource].owns_hard ? saved.rlim_max : given.rlim_max;
        if (hard > given.rlim_max) /* even root keeps to the launcher's ceiling */
            hard = given.rlim_max;
        if ((!set_limit(resource, saved.rlim_cur, hard) || hard < saved.rlim_cur) && is_own)
            fsp_log("warning: the program set %s higher than this launcher allows, which is %lu",
                    names[resource], given.rlim_max);
    }
}
