/* Writing out what the program has left in its streams. */
#pragma once

/* As fflush(NULL), but it passes over a stream that another thread is using. One that waits in
 * fgets would otherwise hold the caller up for good. */
void fsp_flush_streams(void);

/* For a process that is about to exit. If a unit stays locked for a second, SIGALRM ends it. */
void fsp_flush_fortran_units(void);
