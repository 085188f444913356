/* The C that describes windows to the library, and that uses their views. */
#pragma once

#include "upcc/strips/window.h"

/* What the library is told. */
struct tables {
    const char *shapes, *windows;
    const char *declarations; /* that they need */
    const char *conditions;   /* that the translator's sizes are the C compiler's */
    int count;
};

struct tables fsp_tables_for(const struct windows *windows);

/* Returns declarations for the start of a strip, and marks each access with the C that uses them.
 * `views` names the library's answers, and `trip` the number of the iteration. */
const char *fsp_bind_views(const struct windows *windows, const char *views, const char *trip);
