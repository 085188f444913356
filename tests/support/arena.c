/* Lets Criterion's runners work under the sanitizers.
 *
 * Criterion maps an arena at 0x200000000000 plus 16 MiB times a number from rand_r, which is nearly
 * always where ThreadSanitizer keeps its shadow. These numbers put it just below the executable. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_THREAD__
__attribute__((visibility("default"))) int rand_r(unsigned *seed)
{
    static int (*_Atomic real)(unsigned *);
    Dl_info caller;
    if (!real)
        real = dlsym(RTLD_NEXT, "rand_r");
    if (dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libcriterion"))
        return 0x350000 + real(seed) % 0x1000;
    return real(seed);
}
#endif

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* Criterion never frees its copy of CRITERION_OUTPUTS. */
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:criterion_handle_args\n";
}
#endif
