/* All that a process keeps for saving itself, from its first image until it ends or is restarted.
 * It begins as zeros, in an area of its own. */
#pragma once

#include "image/capture/capture.h"
#include "image/capture/stamps.h"
#include "image/tracking/splits.h"

enum {
    FSP_MOST_SEGMENTS = 4
};

/* A segment's number here is its index among the image's files. */
struct fsp_own_segment {
    struct fsp_image_segment memory;
    ino_t inode;
    char name[64]; /* as in /proc/PID/maps. Other processes' segments have the same. */
};

/* Whether the kernel's word on what has been written can be taken, for one kind of memory. */
struct fsp_trust {
    bool holds;
    uint64_t unmappings; /* as counted at the last scan */
};

struct fsp_session {
    struct fsp_capture capture;
    struct fsp_tracker tracker;
    struct fsp_stamps stamps;
    struct fsp_mappings mappings;
    struct fsp_trust in_private_memory, in_own_segments, in_other_segments;
    bool cannot_report;
    bool ledger_has_failed;

    /* The rest is for one image. */
    const struct fsp_image_request *request;
    struct fsp_writer *writer;
    bool has_ledger; /* or else memory is too short, and every page is written in the freeze */
    bool is_tracking;
    bool is_large;
    bool is_frozen;
    bool can_track_segments;
    size_t segment_count;
    struct fsp_own_segment segments[FSP_MOST_SEGMENTS];

    struct fsp_splits splits;
    size_t splits_before_round;
    uint32_t rounds;
    int64_t last_round_time;
    bool is_busy; /* it rewrites most of its memory faster than that can be copied */
    bool has_had_last_round;
    uint64_t common_bytes;
    uint64_t next_place; /* of the last pass */

    /* Open only within a step, between fsp_session_enter and fsp_session_leave. */
    int page_map;
    int memory;

    _Alignas(FSP_SMALLEST_PAGE) char buffer[FSP_CHUNK_SIZE];
};

/* For each image. The writer has been created. */
enum fsp_status fsp_session_begin(struct fsp_session *session,
                                  const struct fsp_image_request *request,
                                  struct fsp_writer *writer);

/* Once the file is closed. Returns about the size of a full image. */
uint64_t fsp_session_end(struct fsp_session *session, bool is_kept);

/* If it succeeds, fsp_session_leave must follow. */
enum fsp_status fsp_session_enter(struct fsp_session *session);
void fsp_session_leave(struct fsp_session *session);

enum fsp_status fsp_session_list_mappings(struct fsp_session *session);

/* Reads up to `*size` bytes into the buffer, through the kernel, which raises no signal. Where
 * nothing can be read, `*size` is one page and `*bytes` is null. */
enum fsp_status fsp_session_read(struct fsp_session *session, uint64_t address, size_t *size,
                                 const char **bytes);

/* Likewise from a segment's file, whose holes this does not fill. */
enum fsp_status fsp_session_read_segment(struct fsp_session *session, uint64_t place, size_t *size,
                                         const char **bytes);

static inline const struct fsp_own_segment *fsp_segment_at(const struct fsp_session *session,
                                                           uint64_t place)
{
    return &session->segments[(place >> FSP_FILE_PLACE_SHIFT) - 1];
}

static inline uint64_t fsp_offset_at(uint64_t place)
{
    return place % (UINT64_C(1) << FSP_FILE_PLACE_SHIFT);
}
