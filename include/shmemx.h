/* OpenSHMEM's header for extensions. Farspan's are in farspan.h. */
#ifndef FARSPAN_SHMEMX_H
#define FARSPAN_SHMEMX_H

#include "farspan.h"
#include "shmem.h"

#endif
