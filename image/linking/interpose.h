/* Puts the wrappers in front of libc where the loader has not: when the library was loaded with
 * dlopen, or is only a dependency of another. */
#pragma once

#include <stdbool.h>

#include "base/status.h"

/* For a process that is to be saved, as early as possible. Later calls repeat the first's result.
 */
enum fsp_status fsp_wrappers_interpose(void);

/* Whether that has been called. */
bool fsp_wrappers_are_needed(void);
