/* A restart gives each thread a new id, but libc has the old one in every recursive mutex and write
 * lock that the thread holds. So libc keeps the old id as the thread's name, and the wrappers put
 * the real one in its place wherever the kernel must be told. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/status.h"
#include "image/process/virtual_ids.h"

/* The calling thread as the kernel knows it, and as the program does. */
pid_t fsp_kernel_tid(void);
pid_t fsp_thread_own_name(void);

/* Where libc keeps a thread's name. Valid once fsp_libc_prove has passed. */
volatile pid_t *fsp_thread_name(pthread_t thread);

/* The thread's id, if it lives and that is not its name; otherwise zero. */
pid_t fsp_thread_changed_id(pthread_t thread);

/* Each thread calls this after a restart. */
struct fsp_virtual_id *fsp_thread_id_restore(void);

/* After a restart, a new thread calls this first, as its id may be another's name. */
void fsp_thread_take_unused_name(void);

/* Makes a new mutex one that a restart can bring back, or counts it as an obstacle until the
 * second call. */
void fsp_mutex_adopt(pthread_mutex_t *mutex);
void fsp_mutex_forget(int kind);
enum fsp_status fsp_thread_ids_check(void);
