/* The memory and processors that this process may use: the host's, or less where its cgroup (of
 * version 1 or 2) or one above that has a limit. The other processes there, such as a job's other
 * ranks on the host, draw on the same amounts. Each call reads /proc afresh, and none allocates. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t fsp_memory_limit(void);

/* How much more could be used just now without swapping. Clean file caches count as free. */
uint64_t fsp_memory_available(void);

/* Whether what is written to the file is kept in memory, and so counts against that. */
bool fsp_file_takes_memory(int fd);

/* The size of the cpuset, or the quota of CPU time rounded up. Binding does not lower it. */
uint32_t fsp_cpu_limit(void);
