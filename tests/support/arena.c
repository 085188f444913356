/* Lets Criterion's runners start under ThreadSanitizer.
 *
 * Criterion maps an arena at 0x200000000000 plus 16 MiB times a number from rand_r, which is nearly
 * always where the sanitizer keeps its shadow. These numbers put it just below the executable. */
#include <stdlib.h>

#ifdef __SANITIZE_THREAD__
__attribute__((visibility("default"))) int rand_r(unsigned *seed)
{
    return 0x350000 + (int)(++*seed % 0x1000);
}
#endif
