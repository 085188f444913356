/* The least that a job can be. `compare` times it from launch to exit. */
#include <shmem.h>

int main(void)
{
    shmem_init();
    shmem_finalize();
    return 0;
}
