/* A folder that is removed however the test ends. */
#pragma once

/* Call it before creating the folder, whose path is absolute. It returns in a child process. The
 * caller's own process waits for that, removes the folder and the parents that were made for it,
 * and ends with the child's status. */
void fsp_scratch_guard(const char *folder);
