/* Where programs older than OpenSHMEM 1.1 look for this header. */
#include "../pshmem.h"
