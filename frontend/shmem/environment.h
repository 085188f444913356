/* The specification's environment variables: SHMEM_*, or else the deprecated SMA_*. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct fsp_shmem_environment {
    size_t symmetric_size; /* or 0 */
    bool version;
    bool info;
    bool debug;
};

/* A bad value ends the job. */
struct fsp_shmem_environment fsp_shmem_environment_read(const char *call);

/* Prints what SHMEM_VERSION and SHMEM_INFO ask for. */
void fsp_shmem_environment_print(const struct fsp_shmem_environment *environment);
