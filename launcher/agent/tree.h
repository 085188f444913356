/* Links a job's agents in a tree, over which they agree that it must end, and with what status.
 * Proposals go up; the root takes the first, prints its message, and sends it down. An agent that
 * is cut off from its parent becomes a root. */
#pragma once

#include "launcher/agent/upstream.h"
#include "launcher/net/handshake.h"

enum {
    FSP_TREE_FANOUT = 16
};

struct fsp_tree_neighbour {
    struct fsp_oob_connection *connection; /* null if there is no such neighbour, or no longer */
    bool has_left;                         /* in good order */
    int status;                            /* with which its rank exits, if it has left */
    bool is_parting; /* one end has left, so `socket` takes the place of `connection` */
    int socket;
    uint32_t rank;
    char host[FSP_PMI_KEY_SIZE];
};

struct fsp_tree {
    struct fsp_tree_neighbour neighbours[1 + FSP_TREE_FANOUT]; /* the parent comes first */
    uint32_t child_count;
    bool is_root;

    /* Is given the messages that are not about the job's end. */
    void (*hear)(void *context, const struct fsp_tree_neighbour *from,
                 const struct fsp_oob_message *message);
    void *context;

    struct fsp_oob_message proposal; /* the first that this agent has seen */
    bool has_proposal;
    bool is_decided;
    int status; /* once decided */

    struct fsp_oob_message loss; /* to propose at `loss_due`, if that is not 0 */
    int64_t loss_due;
    struct fsp_oob_message will; /* the parent's, if its kind says so */
};

/* Collective, and blocks. It fails early if `alarm` becomes readable. */
enum fsp_status fsp_tree_form(struct fsp_tree *tree, const struct fsp_upstream *upstream,
                              int alarm);

/* Does nothing if the neighbour is gone. What cannot leave at once waits for fsp_oob_flush. */
void fsp_tree_send(const struct fsp_tree_neighbour *neighbour,
                   const struct fsp_oob_message *message);

/* `message` may be null. */
void fsp_tree_propose(struct fsp_tree *tree, int status, const char *message);

/* Reads what the neighbours have sent. Call it when one's socket is readable, and at `loss_due`. */
void fsp_tree_serve(struct fsp_tree *tree);

/* Stops serving the neighbours, and tells them that the rank exits in good order, with `status`. */
void fsp_tree_leave(struct fsp_tree *tree, int status);

/* After leaving: returns once every agent that can still be reached has called this, or is gone. */
void fsp_tree_await_all(struct fsp_tree *tree);

/* After the verdict: leaves once every agent has called this, or at the deadline. */
void fsp_tree_leave_together(struct fsp_tree *tree, int64_t deadline);
