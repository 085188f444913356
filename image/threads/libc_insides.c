/* Each proof has glibc act on an object of the engine's own, and looks at the result. */
#include "image/threads/libc_insides.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "base/arch/processor.h"
#include "base/os/compat.h"
#include "image/linking/real.h"

enum {
    MOST_THREAD_BYTES = 4096,
    FIRST_SIGNAL_AFTER_LIBCS = 34,
};

/* For debuggers: the field's size in bits, its count and its offset. Being hidden, the name binds
 * only in a static program. */
extern FSP_HIDDEN const uint32_t _thread_db_pthread_tid[3] __attribute__((weak));

static _Atomic size_t thread_id_offset;

static struct {
    size_t byte;
    uint8_t bit; /* zero if it was not found */
} monotonic_mark;

/* It has moved even between patch releases. */
__attribute__((constructor(101))) static void find_monotonic_mark(void)
{
    pthread_cond_t usual = PTHREAD_COND_INITIALIZER, monotonic = PTHREAD_COND_INITIALIZER;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_cond_init(&usual, &attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&monotonic, &attributes);

    int differences = 0;
    for (size_t i = 0; i < sizeof usual; i++) {
        const uint8_t bits = (uint8_t)(usual.__size[i] ^ monotonic.__size[i]);
        differences += __builtin_popcount(bits);
        if (bits) {
            monotonic_mark.byte = i;
            monotonic_mark.bit = bits & (uint8_t)monotonic.__size[i];
        }
    }
    if (differences != 1)
        monotonic_mark.bit = 0;
    pthread_cond_destroy(&usual);
    pthread_cond_destroy(&monotonic);
    pthread_condattr_destroy(&attributes);
}

clockid_t fsp_condition_clock(const pthread_cond_t *condition)
{
    const char byte = __atomic_load_n(&condition->__size[monotonic_mark.byte], __ATOMIC_RELAXED);
    return byte & monotonic_mark.bit ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

size_t fsp_libc_thread_id_offset(void)
{
    return thread_id_offset;
}

/* Before 2.34, glibc does not publish the offset, but the id is the word that the kernel clears
 * when the thread exits. Since 2.43, that word is another. */
static bool find_thread_id(pid_t id)
{
    const uint32_t *field = _thread_db_pthread_tid ?: dlsym(RTLD_DEFAULT, "_thread_db_pthread_tid");
    uintptr_t cleared = 0;
    FSP_KERNEL(SYS_prctl, PR_GET_TID_ADDRESS, (long)&cleared);
    const size_t offset = field ? field[2] : cleared - pthread_self();
    dlerror();
    if (offset >= MOST_THREAD_BYTES || *(const pid_t *)(pthread_self() + offset) != id)
        return false;
    thread_id_offset = offset;
    return true;
}

/* A kernel may lack either kind of mutex, and then the program has none. */
static bool knows_mutexes(pid_t id)
{
    pthread_mutex_t plain, inheriting, robust;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    bool known = REAL(pthread_mutex_init)(&plain, &attributes) == 0;

    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (known && REAL(pthread_mutex_init)(&inheriting, &attributes) == 0)
        known = (inheriting.__data.__kind ^ plain.__data.__kind) == FSP_MUTEX_INHERITS_PRIORITY;

    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_NONE);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (REAL(pthread_mutex_init)(&robust, &attributes) == 0 && pthread_mutex_lock(&robust) == 0) {
        known &= (robust.__data.__lock & FUTEX_TID_MASK) == id && robust.__data.__owner == id;
        pthread_mutex_unlock(&robust);
    }
    return known;
}

/* The kernel says EBUSY only to a call that repeats the registration exactly. */
static bool knows_rseq_area(void)
{
    const struct fsp_system_call call = fsp_call_for_rseq(true);
    return call.number != SYS_rseq || fsp_call_kernel(&call) == -EBUSY;
}

static const char *find_unproved(void)
{
    const pid_t id = (pid_t)FSP_KERNEL(SYS_gettid, 0);
    if (!find_thread_id(id))
        return "where it keeps a thread's id";
    if (!monotonic_mark.bit)
        return "where it keeps a condition variable's clock";
    if (!knows_mutexes(id))
        return "where it keeps a mutex's kind and owner";
    if (!knows_rseq_area())
        return "how it has registered its rseq area";
    return SIGRTMIN < FIRST_SIGNAL_AFTER_LIBCS ? "which signals it reserves" : NULL;
}

/* A proof is not repeated, because a restart gives the threads other ids. */
enum fsp_status fsp_libc_prove(void)
{
    static atomic_bool is_proved;
    const char *unproved = is_proved ? NULL : find_unproved();
    if (unproved)
        return fsp_fail(FSP_UNSUPPORTED,
                        "cannot save a process under this glibc (%s): Farspan cannot tell %s",
                        gnu_get_libc_version(), unproved);
    is_proved = true;
    return FSP_OK;
}
