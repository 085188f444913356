/* Checks that a job has left nothing behind. */
#pragma once

#include "tests/support/command.h"

/* Fails the test if a process that the ended command started is still there. */
void assert_no_process_left(const struct command *command);

/* The same, for a launcher that was killed and so could not wait for its job to go. */
void await_no_process_left(const struct command *command);
