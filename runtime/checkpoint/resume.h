/* What oshrun does about the checkpoint folder before it starts a program, for the launchers that
 * know nothing of one. */
#pragma once

/* If the folder has a checkpoint, replaces this process with the saved rank (FARSPAN_RESUME) or
 * refuses the job. It must run before the program's main, which might empty the files that the
 * saved job has written. */
void fsp_resume_if_asked(void);
