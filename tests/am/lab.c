/* A job so crowded that it needs the processors to itself: its waiting ranks alone fill one. */
#include "tests/support/command.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(crowd, a_thousand_readers_take_little_memory)
{
    if (!getenv("FSP_TEST_LABS") || !getenv("FSP_TEST_FULL"))
        cr_skip_test("it starts 1,001 ranks; set FSP_TEST_LABS=1 and FSP_TEST_FULL=1");
    assert_success(run("oshrun -np 1001 --transport iwarp '" BUILD_DIR
                       "/tests/am/programs/job' a_crowd_of_readers_takes_little_memory"));
}
