/* The wrapped functions that only some versions of glibc have. Every build wraps them all, because
 * glibc may be upgraded under it. A program can therefore call one that its glibc lacks, and the
 * wrapper then reaches a stand-in. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <time.h>

/* NOLINTBEGIN(readability-redundant-declaration) */

/* Since 2.30 and 2.31 */
pid_t gettid(void);
int tgkill(pid_t, pid_t, int);
int pthread_clockjoin_np(pthread_t, void **, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockrdlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int pthread_rwlock_clockwrlock(pthread_rwlock_t *, clockid_t, const struct timespec *);
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);

/* Before 2.33, stat, mknod and their kin were inline functions that called these. */
int __xstat(int, const char *, struct stat *);
int __xstat64(int, const char *, struct stat64 *);
int __lxstat(int, const char *, struct stat *);
int __lxstat64(int, const char *, struct stat64 *);
int __fxstatat(int, int, const char *, struct stat *, int);
int __fxstatat64(int, int, const char *, struct stat64 *, int);
int __xmknod(int, const char *, mode_t, dev_t *);
int __xmknodat(int, int, const char *, mode_t, dev_t *);

/* Since 2.34 */
int close_range(unsigned, unsigned, int);
void closefrom(int);
pid_t _Fork(void);

/* NOLINTEND(readability-redundant-declaration) */

/* Null if there is none. */
void *fsp_stand_in_for(const char *name);

/* The time on the kernel's clock `to` at which its clock `from` will reach `deadline`. */
struct timespec fsp_deadline_on(clockid_t to, clockid_t from, const struct timespec *deadline);

/* By the kernel's clock. */
bool fsp_deadline_has_passed(clockid_t clock, const struct timespec *deadline);
