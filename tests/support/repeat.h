/* Lets a test keep an OpenSHMEM scenario going, however fast it is, through files in its folder. */
#pragma once

#include <shmem.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

/* Collective. True while there is a file `more`, and then makes a file `begun`. */
static inline bool is_asked_for_more(void)
{
    static int more;
    more = shmem_my_pe() == 0 && access("more", F_OK) == 0;
    if (more)
        mknod("begun", S_IFREG | 0600, 0);
    shmem_int_max_reduce(SHMEM_TEAM_WORLD, &more, &more, 1);
    return more;
}
