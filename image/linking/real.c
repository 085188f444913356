/* Finds the wrapped functions: through the linker in a static program, and otherwise the loader. */
#include "image/linking/real.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdatomic.h>

#include "base/compiler.h"
#include "base/os/compat.h"

#define WRAPPER(name) __attribute__((weak)) extern void __real_##name(void);
#include "image/wrappers/wrappers.def"
#undef WRAPPER

static const struct {
    const char *name;
    void (*linked)(void);
} wrapped[] = {
#define WRAPPER(name) {#name, __real_##name},
#include "image/wrappers/wrappers.def"
#undef WRAPPER
};

static struct {
    void *_Atomic in_libc;
    void *_Atomic to_call;
    atomic_bool is_known;
} found[FSP_WRAPPED_COUNT];

/* Before glibc 2.34, some are in librt, which the linker drops unless it sees a use. */
__attribute__((used)) static int (*const use_of_librt)(timer_t) = timer_delete;

/* Before glibc 2.36, dlsym gives a function's oldest version. These differ from the newest. */
static const char *const versions[FSP_WRAPPED_COUNT] = {
    [FSP_WRAPPED_lio_listio] = "GLIBC_2.4",
    [FSP_WRAPPED_lio_listio64] = "GLIBC_2.4",
    [FSP_WRAPPED_posix_spawn] = "GLIBC_2.15",
    [FSP_WRAPPED_posix_spawnp] = "GLIBC_2.15",
    [FSP_WRAPPED_pthread_cond_timedwait] = "GLIBC_2.3.2",
    [FSP_WRAPPED_pthread_getaffinity_np] = "GLIBC_2.3.4",
    [FSP_WRAPPED_pthread_kill] = "GLIBC_2.34",
    [FSP_WRAPPED_pthread_setaffinity_np] = "GLIBC_2.3.4",
    [FSP_WRAPPED_realpath] = "GLIBC_2.3",
    [FSP_WRAPPED_sched_getaffinity] = "GLIBC_2.3.4",
    [FSP_WRAPPED_sched_setaffinity] = "GLIBC_2.3.4",
    [FSP_WRAPPED_timer_create] = "GLIBC_2.3.3",
    [FSP_WRAPPED_timer_settime] = "GLIBC_2.3.3",
};

/* dlvsym passes over another library's wrapper, which has no version. So it is asked only in place
 * of an answer from the object that has the versions. */
static void *find_in(void *library, enum fsp_wrapped function)
{
    void *first = dlsym(library, wrapped[function].name);
    void *newest =
        versions[function] ? dlvsym(library, wrapped[function].name, versions[function]) : NULL;
    Dl_info of_first, of_newest;
    return newest && newest != first && dladdr(first, &of_first) && dladdr(newest, &of_newest) &&
                   of_first.dli_fbase == of_newest.dli_fbase
               ? newest
               : first;
}

/* A library that is only another's dependency comes after libc, so nothing is next. */
static void *find(enum fsp_wrapped function)
{
    static const char *const parts_of_libc[] = {LIBC_SO, LIBPTHREAD_SO, LIBRT_SO};
    /* Looking for a library that is not loaded searches the disk. */
    const size_t parts = fsp_libc_is_at_least("2.34") ? 1 : FSP_COUNT_OF(parts_of_libc);
    if (wrapped[FSP_WRAPPED_close].linked)
        return (void *)wrapped[function].linked;
    void *address = find_in(RTLD_NEXT, function);
    for (size_t i = 0; !address && i < parts; i++) {
        void *part = dlopen(parts_of_libc[i], RTLD_LAZY | RTLD_NOLOAD);
        address = part ? find_in(part, function) : NULL;
    }
    dlerror(); /* the program must not find an error that is not its own */
    return address;
}

static FSP_COLD void learn(enum fsp_wrapped function)
{
    found[function].in_libc = find(function);
    found[function].to_call = found[function].in_libc ?: fsp_stand_in_for(wrapped[function].name);
    found[function].is_known = true;
}

void *fsp_libc_function(enum fsp_wrapped function)
{
    if (!found[function].is_known)
        learn(function);
    return found[function].in_libc;
}

void *fsp_real(enum fsp_wrapped function)
{
    if (!found[function].is_known)
        learn(function);
    return found[function].to_call;
}

/* A first call may come from a signal handler, or while a frozen thread holds the loader's lock. */
__attribute__((constructor)) static void find_all(void)
{
    for (enum fsp_wrapped function = 0; function < FSP_WRAPPED_COUNT; function++)
        fsp_real(function);
}
