/* The profiling interface: every OpenSHMEM routine again, under a name that starts with "p". */
#ifndef FARSPAN_PSHMEM_H
#define FARSPAN_PSHMEM_H

#include "shmem.h"

#define FSP_API(routine) p##routine
#include "farspan/shmem_routines.h"
#undef FSP_API

#endif
