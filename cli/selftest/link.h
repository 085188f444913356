/* What the probe writes to its standard output, and `farspan selftest` reads. */
#pragma once

#include <stdint.h>

/* The results follow this. Before it may come what libraries print, as for SHMEM_VERSION. */
#define FSP_PROBE_MARK "\nresults of the probe\n"

/* The probe needs a symmetric heap of this many bytes. */
#define FSP_PROBE_HEAP_SIZE (64 << 20)

struct fsp_link_end {
    uint32_t rank;
    char host[68];
};

struct fsp_link_figures {
    struct fsp_link_end from;
    struct fsp_link_end to;
    char transport[16];
    uint64_t latency;   /* nanoseconds for a get of one word: the median */
    uint64_t bandwidth; /* bytes a second, by puts */
    uint64_t port_rate; /* bytes a second, or 0 if unknown */
    uint64_t packets;
    uint64_t lost_packets;
};
