/* Waits for ever, and takes long to read its stack, as on a loaded machine. */
#include <execinfo.h>
#include <shmem.h>
#include <stdio.h>
#include <unistd.h>

int backtrace(void **frames, int size)
{
    (void)frames, (void)size;
    usleep(40000);
    return 0;
}

int main(void)
{
    static long flag;
    shmem_init();
    puts("ready");
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
}
