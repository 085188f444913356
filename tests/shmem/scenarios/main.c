/* The OpenSHMEM program that the tests run as jobs. */
#include "job.h"

int main(int argc, char **argv)
{
    const bool bare = argc > 1 && strncmp(argv[1], "bare_", strlen("bare_")) == 0;
    if (!bare)
        shmem_init();
    run_scenario(argc, argv);
    if (!bare)
        shmem_finalize();
}
