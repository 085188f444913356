/* While the program runs, a checkpoint makes calls on its descriptors. A file stays open until such
 * a call returns, and keeps its flock, so whoever closes the descriptor must wait for that. */
#pragma once

#include "base/status.h"

/* Visits each descriptor, until a visit fails. One thread at a time. */
enum fsp_status fsp_loan_each(enum fsp_status (*visit)(void *context, int fd), void *context);

/* For any thread, after it has closed these descriptors. Keeps errno. */
void fsp_loan_await(unsigned first, unsigned last);
