/* Groups a loop's accesses into windows (see window.h). */
#pragma once

#include "upcc/strips/window.h"

/* Returns whether strips are worth having. */
bool fsp_choose_windows(struct windows *windows);

/* Adds windows for the premises that have been required. Returns false if a store that may be
 * anywhere could break one. */
bool fsp_check_premises(struct windows *windows);
