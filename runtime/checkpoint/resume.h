/* FARSPAN_RESUME under a launcher that knows nothing of it. */
#pragma once

/* If it is set and the folder has a checkpoint, replaces this process with the saved rank. It must
 * run before the program's main, which might empty the files that the saved rank has written. */
void fsp_resume_if_asked(void);
