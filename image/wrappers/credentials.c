/* The kernel changes the user and groups of one thread, so libc has every thread make the call. It
 * would miss those that a restart has given new ids. */
#include <errno.h>
#include <sys/syscall.h>

#include "base/log.h"
#include "image/linking/real.h"
#include "image/process/virtual_ids.h"
#include "image/threads/threads.h"

#define UNCHANGED (-1)

static int change_all_threads(const struct fsp_system_call *call)
{
    long result;
    if (fsp_threads_call_on_all(call, &result) != FSP_OK)
        fsp_fatal("cannot change the user or groups of every thread: %s", fsp_reason());
    if (result >= 0)
        return 0;
    errno = (int)-result;
    return -1;
}

#define DEFINE_CHANGE(name, parameters, arguments, number, ...)                      \
    int __wrap_##name parameters                                                     \
    {                                                                                \
        if (!fsp_is_restarted_process())                                             \
            return REAL(name) arguments;                                             \
        return change_all_threads(&(struct fsp_system_call){number, {__VA_ARGS__}}); \
    }

/* clang-format off */
DEFINE_CHANGE(setuid, (uid_t id), (id), SYS_setuid, id)
DEFINE_CHANGE(setgid, (gid_t id), (id), SYS_setgid, id)
DEFINE_CHANGE(seteuid, (uid_t id), (id), SYS_setresuid, UNCHANGED, id, UNCHANGED)
DEFINE_CHANGE(setegid, (gid_t id), (id), SYS_setresgid, UNCHANGED, id, UNCHANGED)
DEFINE_CHANGE(setreuid, (uid_t real, uid_t effective), (real, effective),
              SYS_setreuid, real, effective)
DEFINE_CHANGE(setregid, (gid_t real, gid_t effective), (real, effective),
              SYS_setregid, real, effective)
DEFINE_CHANGE(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved),
              SYS_setresuid, real, effective, saved)
DEFINE_CHANGE(setresgid, (gid_t real, gid_t effective, gid_t saved), (real, effective, saved),
              SYS_setresgid, real, effective, saved)
DEFINE_CHANGE(setgroups, (size_t count, const gid_t *groups), (count, groups),
              SYS_setgroups, (long)count, (long)groups)
/* clang-format on */
