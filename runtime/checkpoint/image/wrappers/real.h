/* How a wrapper is declared, and how it reaches the function that it wraps. */
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum fsp_wrapped {
#define WRAPPER(name) FSP_WRAPPED_##name,
#include "runtime/checkpoint/image/wrappers/wrappers.def"
#undef WRAPPER
    FSP_WRAPPED_COUNT,
};

#define WRAPPER(name) __attribute__((visibility("default"))) __typeof__(name) __wrap_##name;
#include "runtime/checkpoint/image/wrappers/wrappers.def"
#undef WRAPPER

void *fsp_real(enum fsp_wrapped function);

#define REAL(name) ((__typeof__(name) *)fsp_real(FSP_WRAPPED_##name))
