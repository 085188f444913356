/* upc_nb.h. */
#include <string.h>
#include <upc_nb.h>

#include "check.h"

enum { PIECES = 20, PIECE = 20000 };

shared [*] char first[THREADS][PIECES][PIECE], second[THREADS][PIECES][PIECE];

static char out[PIECES][PIECE], in[PIECES][PIECE];

static void explicit_handles(void)
{
    upc_handle_t handles[PIECES];
    for (int i = 0; i < PIECES; i++)
        handles[i] = upc_memput_nb(first[NEXT_THREAD][i], memset(out[i], i + 1, PIECE), PIECE);
    for (int i = PIECES - 1; i >= 0; i--) {
        upc_sync(handles[i]);
        upc_sync(upc_memcpy_nb(second[MYTHREAD][i], first[NEXT_THREAD][i], PIECE));
        upc_sync(upc_memcpy_nb(second[MYTHREAD][i], first[NEXT_THREAD][i], 0));
        handles[i] = upc_memget_nb(in[i], first[NEXT_THREAD][i], PIECE);
    }
    for (int i = 0; i < PIECES; i++)
        while (!upc_sync_attempt(handles[i]))
            continue;
    CHECK(memcmp(in, out, sizeof in) == 0 && memcmp((char *)second[MYTHREAD], out, sizeof in) == 0);
    upc_sync(upc_memset_nb(first[NEXT_THREAD], 'x', 3));
    CHECK(first[NEXT_THREAD][0][2] == 'x' && upc_sync_attempt(UPC_COMPLETE_HANDLE));
}

static void implicit_handles(void)
{
    CHECK(upc_synci_attempt());
    upc_memset_nbi(first[NEXT_THREAD][0], 'y', PIECE);
    upc_memput_nbi(first[NEXT_THREAD][1], out[5], PIECE);
    upc_memcpy_nbi(first[NEXT_THREAD][2], second[MYTHREAD][7], PIECE);
    upc_memcpy_nbi(first[NEXT_THREAD][3], second[PREVIOUS_THREAD][8], PIECE);
    upc_synci();
    upc_barrier;
    for (int i = 0; i < 4; i++)
        upc_memget_nbi(in[i], first[PREVIOUS_THREAD][i], PIECE);
    while (!upc_synci_attempt())
        continue;
    CHECK(in[0][PIECE - 1] == 'y' && in[1][0] == 6 && in[2][99] == 8 && in[3][PIECE - 1] == 9);
}

int main(void)
{
    CHECK(__UPC_NB__ == 1);
    RUN(explicit_handles);
    RUN(implicit_handles);
    return passed();
}
