/* What gasnetrun_ibv, gasnetrun_smp and amudprun add to `farspan run`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Their own options leave these behind. */
#define FSP_HOST_COUNT_VARIABLE "FSP_HOST_COUNT"
#define FSP_CORES_VARIABLE "FSP_CORES"
#define FSP_VERBOSE_VARIABLE "FSP_VERBOSE"
#define FSP_DRY_RUN_VARIABLE "FSP_DRY_RUN"

/* Turns those, and GASNet's variables that name hosts, into Farspan's. Returns whether the job is
 * to run. */
bool fsp_gasnetrun_translate(const char *command, uint32_t ranks, char *const *words);
