/* Lets Criterion's runners start under ThreadSanitizer.
 *
 * Criterion maps an arena at 0x200000000000 plus 16 MiB times a number from rand_r, which is nearly
 * always where the sanitizer keeps its shadow. These numbers put it just below the executable. */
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
