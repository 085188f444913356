/* What the scenarios of the program `subject` share. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compiler.h"
#include "image/image.h"
#include "image/linking/stand_ins.h"
#include "tests/image/programs/saver.h"
#include "tests/support/scenario.h"

#ifdef __x86_64__
#define PAGE ((size_t)4096)
#else
#define PAGE ((size_t)getpagesize())
#endif

/* Saves to 0.img. What follows runs both in this process and in one that is restarted. */
static inline void save_once(void)
{
    CHECK(save("0.img", NULL) != REFUSED);
}

/* Saves to 0.img and then to 1.img. A process that is restarted from the first saves 2.img. */
static inline void save_twice(void)
{
    save_once();
    CHECK(save(was_restarted() ? "2.img" : "1.img", NULL) != REFUSED);
}

/* Bytes that do not compress, and that depend on `seed`. */
void fill(void *bytes, size_t size, uint64_t seed);
bool is_filled(const void *bytes, size_t size, uint64_t seed);

void add_vectors(void);
char *map_anonymous(size_t size, int flags);
pthread_t start_thread(void *(*body)(void *), void *argument);
