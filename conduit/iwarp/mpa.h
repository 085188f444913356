/* MPA's request and reply, and the terms that they settle. No system call is made here. */
#pragma once

#include <stdbool.h>

#include "base/status.h"
#include "conduit/iwarp/wire.h"

/* A request or a reply, as it travels. */
struct fsp_mpa_frame {
    size_t length; /* so far */
    uint8_t bytes[sizeof(struct mpa_header) + MPA_MOST_PRIVATE];
};

/* The same, as it is meant. */
struct fsp_mpa_offer {
    bool is_reply;
    bool rejects;
    bool crc;
    bool markers;
    uint8_t revision;
    bool enhanced; /* the next five are given */
    bool peer_to_peer;
    bool ready_by_write;
    bool ready_by_read;
    uint16_t reads_in;
    uint16_t reads_out;
    const void *private_data;
    size_t private_length;
};

struct fsp_mpa_terms {
    bool crc;
    bool speaks_first;
    uint16_t reads_in;      /* RDMA Reads that the peer may have outstanding */
    uint16_t reads_out;     /* and that we may */
    uint16_t segment_limit; /* for what we send */
    bool aligns;            /* a padded frame that we send must start a TCP segment */
};

struct fsp_mpa_offer fsp_mpa_request(bool crc, uint16_t reads);

/* The reply that goes with a request. It rejects one that asks for markers. */
struct fsp_mpa_offer fsp_mpa_reply(const struct fsp_mpa_offer *request, bool crc, uint16_t reads);

struct fsp_mpa_terms fsp_mpa_settle(const struct fsp_mpa_offer *ours,
                                    const struct fsp_mpa_offer *theirs);

/* The segment limit that lets a frame fill one TCP segment of this size. */
uint16_t fsp_mpa_segment_limit(size_t tcp_segment);

/* Narrows the terms for a peer that is not Farspan's own stack. */
void fsp_mpa_suit_adapter(struct fsp_mpa_terms *terms, size_t tcp_segment);

void fsp_mpa_encode(const struct fsp_mpa_offer *offer, struct fsp_mpa_frame *frame);

/* FSP_AGAIN while `*missing` more bytes are needed; FSP_INVALID as soon as they cannot help.
 * The offer's private data lies in the frame. */
enum fsp_status fsp_mpa_decode(const struct fsp_mpa_frame *frame, bool is_reply,
                               struct fsp_mpa_offer *offer, size_t *missing);
