/* A restart gives each thread a new id, but libc has the old one in every recursive mutex and write
 * lock that the thread holds. So libc keeps the old id as the thread's name, and the wrappers put
 * the real one in its place wherever the kernel must be told. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"

/* Where libc keeps a thread's name. Valid once any thread has called fsp_thread_id_note. */
volatile pid_t *fsp_thread_name(pthread_t thread);

/* The thread's id, if it lives and that is not its name; otherwise zero. */
pid_t fsp_thread_changed_id(pthread_t thread);

/* One thread calls the first before a save, and each calls the second after a restart. */
void fsp_thread_id_note(void);
void fsp_thread_id_restore(void);

/* Whether a new thread might get an id that is another's name, and so must call the next first. */
bool fsp_thread_names_may_clash(void);
void fsp_thread_take_unused_name(void);

/* Counts the mutexes whose owners the kernel must know by id. */
void fsp_count_kernel_mutex(const pthread_mutex_t *mutex, int change);
enum fsp_status fsp_thread_ids_check(void);
