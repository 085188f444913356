/* Ways to end a job. */
#include "tests/gasnet/job/job.h"

static void say_farewell(int number)
{
    CHECK(number == SIGQUIT && write(STDOUT_FILENO, "quit\n", 5) == 5);
    gasnet_exit(4);
}

static _Noreturn void stay_away(void)
{
    for (;;)
        pause();
}

SCENARIO(one_rank_exits)
{
    gasnett_reghandler(SIGQUIT, say_farewell);
    barrier();
    if (me == 0)
        gasnet_exit(9);
    stay_away();
}

SCENARIO(one_rank_is_terminated)
{
    gasnett_reghandler(SIGQUIT, say_farewell);
    barrier();
    if (me == 0)
        raise(SIGTERM);
    stay_away();
}

static void exit_in_handler(gex_Token_t token)
{
    gasnet_exit(token ? 11 : 1);
}

SCENARIO(a_handler_exits)
{
    gasnet_AMRequestShort0(0, add_handler(exit_in_handler, GEX_FLAG_AM_SHORT, 0));
    GASNET_BLOCKUNTIL(false);
}
