/* Hands _Fork to the runtime. */
#include "image/wrappers/fork.h"

#include "image/linking/real.h"

__attribute__((weak)) extern void __real__Fork(void);

static pid_t (*around)(pid_t (*bare_fork)(void));

void fsp_bare_fork_hook(pid_t (*hook)(pid_t (*bare_fork)(void)))
{
    around = hook;
}

bool fsp_bare_fork_is_linked(void)
{
    return __real__Fork != NULL;
}

pid_t __wrap__Fork(void)
{
    return around ? around(REAL(_Fork)) : REAL(_Fork)();
}
