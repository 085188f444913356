/* Prints where the code that the library chooses for a reduction is. */
#include <stdio.h>

#include "runtime/collectives/operators.h"

int main(void)
{
    printf("%#lx\n",
           (uintptr_t)fsp_operator_for(FSP_SUM, FSP_DOUBLE).combine - (uintptr_t)fsp_operator_for);
}
