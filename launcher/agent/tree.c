/* Passes proposals up the agents' tree, and the verdict down. */
#include "launcher/agent/tree.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"

/* A launcher that kills a job kills its agents one by one, and the last need not report the first.
 */
#define LOSS_DELAY (200 * FSP_MILLISECOND)

void fsp_tree_send(const struct fsp_tree_neighbour *neighbour,
                   const struct fsp_oob_message *message)
{
    if (neighbour->connection) {
        fsp_oob_send(neighbour->connection, message);
        fsp_oob_flush(neighbour->connection);
    }
}

static void decide(struct fsp_tree *tree, const struct fsp_oob_message *verdict)
{
    tree->is_decided = true;
    tree->status = (uint8_t)verdict->numbers[0];
    for (size_t i = 1; i < FSP_COUNT_OF(tree->neighbours); i++)
        fsp_tree_send(&tree->neighbours[i], verdict);
}

static void pass_up(struct fsp_tree *tree)
{
    if (tree->neighbours[0].connection) {
        fsp_tree_send(&tree->neighbours[0], &tree->proposal);
        return;
    }
    if (*tree->proposal.text)
        fsp_log_line(tree->proposal.text);
    decide(tree, &tree->proposal);
}

static void consider(struct fsp_tree *tree, const struct fsp_oob_message *proposal)
{
    if (tree->has_proposal || tree->is_decided)
        return;
    tree->proposal = *proposal;
    tree->has_proposal = true;
    pass_up(tree);
}

void fsp_tree_propose(struct fsp_tree *tree, int status, const char *message)
{
    struct fsp_oob_message proposal = {.kind = FSP_OOB_VERDICT, .numbers = {(uint32_t)status}};
    snprintf(proposal.text, FSP_LOG_LINE_SIZE, "%s", message ? message : "");
    if (tree->has_proposal || tree->is_decided)
        return;
    consider(tree, &proposal);
    /* Slurm kills all that is in a step's cgroup once the host's last task has ended, so this agent
     * may not live to pass the verdict on. */
    const struct fsp_oob_message will = {.kind = FSP_OOB_WILL, .numbers = {(uint32_t)status}};
    for (uint32_t child = 1; child <= tree->child_count && !tree->is_decided; child++)
        fsp_tree_send(&tree->neighbours[child], &will);
}

static void keep_socket(struct fsp_tree_neighbour *neighbour)
{
    neighbour->socket = dup(fsp_oob_fd(neighbour->connection));
    neighbour->is_parting = neighbour->socket >= 0;
}

static void drop(struct fsp_tree *tree, struct fsp_tree_neighbour *neighbour)
{
    if (neighbour->has_left)
        keep_socket(neighbour);
    fsp_oob_close(neighbour->connection);
    neighbour->connection = NULL;
    if (neighbour == tree->neighbours && tree->has_proposal && !tree->is_decided)
        pass_up(tree);
}

static void lose(struct fsp_tree *tree, struct fsp_tree_neighbour *neighbour)
{
    if (neighbour == tree->neighbours && tree->will.kind == FSP_OOB_WILL) {
        tree->will.kind = FSP_OOB_VERDICT;
        decide(tree, &tree->will);
    } else if (!tree->loss_due) {
        tree->loss = (struct fsp_oob_message){.kind = FSP_OOB_VERDICT, .numbers = {EXIT_FAILURE}};
        snprintf(tree->loss.text, FSP_LOG_LINE_SIZE, "farspan: lost rank %u on host %s: %s",
                 neighbour->rank, neighbour->host, fsp_reason());
        tree->loss_due = fsp_now() + LOSS_DELAY;
    }
    drop(tree, neighbour);
}

static void hear(struct fsp_tree *tree, struct fsp_tree_neighbour *neighbour)
{
    while (neighbour->connection && !tree->is_decided) {
        struct fsp_oob_message message;
        const enum fsp_status status = fsp_oob_receive(neighbour->connection, &message);
        if (status == FSP_AGAIN)
            return;
        neighbour->has_left = status == FSP_OK && message.kind == FSP_OOB_DONE;
        if (neighbour->has_left)
            neighbour->status = (uint8_t)message.numbers[0];
        if (status != FSP_OK)
            lose(tree, neighbour);
        else if (neighbour->has_left)
            drop(tree, neighbour);
        else if (message.kind == FSP_OOB_WILL)
            tree->will = message;
        else if (message.kind != FSP_OOB_VERDICT)
            tree->hear(tree->context, neighbour, &message);
        else if (neighbour == tree->neighbours)
            decide(tree, &message);
        else
            consider(tree, &message);
    }
}

void fsp_tree_serve(struct fsp_tree *tree)
{
    for (size_t i = 0; i < FSP_COUNT_OF(tree->neighbours); i++)
        hear(tree, &tree->neighbours[i]);
    if (tree->loss_due && fsp_now() >= tree->loss_due) {
        tree->loss_due = 0;
        consider(tree, &tree->loss);
    }
}

void fsp_tree_leave(struct fsp_tree *tree, int status)
{
    for (size_t i = 0; i < FSP_COUNT_OF(tree->neighbours); i++) {
        struct fsp_tree_neighbour *neighbour = &tree->neighbours[i];
        if (!neighbour->connection)
            continue;
        fsp_tree_send(neighbour, &(struct fsp_oob_message){.kind = FSP_OOB_DONE,
                                                           .numbers = {(uint32_t)status}});
        keep_socket(neighbour);
        fsp_oob_close(neighbour->connection);
        neighbour->connection = NULL;
    }
}

/* A neighbour shuts its socket once every rank on its side of the tree has ended. So when only one
 * neighbour has yet to, this agent can tell it the same. */
void fsp_tree_await_all(struct fsp_tree *tree)
{
    struct pollfd awaited[FSP_COUNT_OF(tree->neighbours)];
    nfds_t count = 0;
    for (size_t i = 0; i < FSP_COUNT_OF(tree->neighbours); i++)
        if (tree->neighbours[i].is_parting)
            awaited[count++] = (struct pollfd){tree->neighbours[i].socket, POLLRDHUP, 0};
    while (count > 0) {
        if (count == 1)
            shutdown(awaited[0].fd, SHUT_WR);
        poll(awaited, count, -1);
        for (nfds_t i = count; i-- > 0;)
            if (awaited[i].revents)
                awaited[i] = awaited[--count];
    }
}

static void await_done(const struct fsp_tree_neighbour *neighbour, int64_t deadline)
{
    struct fsp_patience patience = {.deadline = deadline, .alarm = -1};
    for (bool waiting = neighbour->connection; waiting;) {
        struct fsp_oob_message message;
        const enum fsp_status status = fsp_oob_receive(neighbour->connection, &message);
        if (status == FSP_AGAIN)
            waiting = fsp_patience_await(&patience, fsp_oob_fd(neighbour->connection), POLLIN,
                                         FSP_FOREVER);
        else
            waiting = status == FSP_OK && message.kind != FSP_OOB_DONE;
    }
}

void fsp_tree_leave_together(struct fsp_tree *tree, int64_t deadline)
{
    for (size_t i = 1; i < FSP_COUNT_OF(tree->neighbours); i++)
        await_done(&tree->neighbours[i], deadline);
    fsp_tree_send(&tree->neighbours[0], &(struct fsp_oob_message){.kind = FSP_OOB_DONE});
    await_done(&tree->neighbours[0], deadline);
    fsp_tree_leave(tree, tree->status);
}
