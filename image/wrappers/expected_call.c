/* Each thread expects one call at a time. */
#include "image/wrappers/expected_call.h"

FSP_THREAD_LOCAL struct fsp_expected_call fsp_expected_call = {.number = -1};

long fsp_expected_number(const long *arguments)
{
    const struct fsp_expected_call call = fsp_expected_call;
    for (size_t i = 0; i < FSP_COUNT_OF(call.arguments); i++)
        if (call.arguments[i] != FSP_ANY_ARGUMENT && call.arguments[i] != arguments[i])
            return -1;
    return call.number;
}
