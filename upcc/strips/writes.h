/* What must be written back if a window's view is a copy. */
#pragma once

#include "upcc/strips/window.h"

/* Lists the window's writes. Returns false if they are not known well enough for a copy. */
bool fsp_find_writes(const struct windows *windows, struct window *window);
