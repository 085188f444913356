/* C++'s futures and semaphores wait through `syscall`, and older programs ask it for ids. */
#include "image/wrappers/syscall.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "image/linking/real.h"
#include "image/process/clocks.h"
#include "image/wrappers/expected_call.h"
#include "image/wrappers/ids.h"

long fsp_syscall_translated(long number, long arguments[6])
{
    long result;
    if (fsp_call_with_ids(number, arguments, &result))
        return result;
    if (number == SYS_futex && ((int)arguments[1] & ~FUTEX_PRIVATE_FLAG) == FUTEX_WAIT_BITSET)
        arguments[3] = (long)fsp_deadline_for_kernel(CLOCK_MONOTONIC, (const void *)arguments[3]);
    FSP_EXPECT_CALL(number, arguments[0], arguments[1], arguments[2]);
    return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5]);
}
