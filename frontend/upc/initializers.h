/* The static initializers that need the job: addresses of shared data, and shared arrays. */
#pragma once

#include "frontend/upc/pointer.h"

/* Sets this thread's private objects, and its part of the shared ones. */
void fsp_upc_initialize(const struct farspan_upc_program *program);
