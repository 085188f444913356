/* Checks that the files of a linked program agree on the number of threads. */
#pragma once

/* If they do not, it removes the program and ends the process. `threads` is from -T, or 0. */
void fsp_check_units(const char *program, long threads);
