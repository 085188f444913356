/* Passes keys and arrivals up the tree, and values and releases down. */
#include "launcher/agent/relay.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/os/io.h"
#include "launcher/net/messages.h"
#include "runtime/bootstrap/pmi_client.h"

struct fsp_key_request {
    TAILQ_ENTRY(fsp_key_request) link;
    const struct fsp_tree_neighbour *asker; /* null for this agent's rank */
    char key[FSP_PMI_KEY_SIZE];
};

static struct fsp_agent_relay *relay_of(struct fsp_pmi_relay *base)
{
    return FSP_CONTAINER_OF(base, struct fsp_agent_relay, base);
}

static void send_to(const struct fsp_tree_neighbour *neighbour, struct fsp_oob_message message)
{
    fsp_tree_send(neighbour, &message);
}

static void put(struct fsp_pmi_relay *base, const char *key, const char *value)
{
    send_to(relay_of(base)->tree->neighbours, fsp_oob_entry_message(FSP_OOB_PUT, key, value));
}

static void answer(struct fsp_agent_relay *relay, const struct fsp_tree_neighbour *asker,
                   const char *key, const char *value)
{
    if (asker)
        send_to(asker, fsp_oob_entry_message(FSP_OOB_VALUE, key, value));
    else
        fsp_pmi_deliver(relay->pmi, key, value);
}

static bool is_asked_for(const struct fsp_agent_relay *relay, const char *key)
{
    const struct fsp_key_request *request;
    TAILQ_FOREACH(request, &relay->requests, link)
        if (strcmp(request->key, key) == 0)
            return true;
    return false;
}

/* MPI asks for the launcher's own keys, and for those that it put before the agents had started. */
static const char *look_up(const struct fsp_agent_relay *relay, const char *key)
{
    char value[FSP_PMI_VALUE_SIZE];
    if (relay->tree->is_root && !fsp_starts_with(key, FSP_PMI_KEY_PREFIX) &&
        !fsp_pmi_look_up(relay->pmi, key) && fsp_upstream_get(key, value) == FSP_OK)
        fsp_pmi_deliver(relay->pmi, key, value);
    return fsp_pmi_look_up(relay->pmi, key);
}

static void fetch(struct fsp_agent_relay *relay, const struct fsp_tree_neighbour *asker,
                  const char *key)
{
    const char *value = look_up(relay, key);
    if (value || relay->tree->is_root) {
        answer(relay, asker, key, value);
        return;
    }
    if (!is_asked_for(relay, key))
        send_to(relay->tree->neighbours, fsp_oob_entry_message(FSP_OOB_GET, key, NULL));
    struct fsp_key_request *request = fsp_allocate_zeroed(1, sizeof *request);
    request->asker = asker;
    snprintf(request->key, sizeof request->key, "%s", key);
    TAILQ_INSERT_TAIL(&relay->requests, request, link);
}

static void get(struct fsp_pmi_relay *base, const char *key)
{
    fetch(relay_of(base), NULL, key);
}

static void hear_value(struct fsp_agent_relay *relay, const char *key, const char *value)
{
    fsp_pmi_deliver(relay->pmi, key, value);
    for (struct fsp_key_request *request = TAILQ_FIRST(&relay->requests), *next; request;
         request = next) {
        next = TAILQ_NEXT(request, link);
        if (strcmp(request->key, key) != 0)
            continue;
        if (request->asker)
            answer(relay, request->asker, key, value);
        TAILQ_REMOVE(&relay->requests, request, link);
        free(request);
    }
}

/* The children come first, since the rank may leave as soon as it is let go. */
static void release(struct fsp_agent_relay *relay)
{
    for (uint32_t child = 1; child <= relay->tree->child_count; child++)
        send_to(&relay->tree->neighbours[child],
                fsp_oob_tally_message(FSP_OOB_RELEASE, fsp_pmi_tally(relay->pmi)));
    relay->arrived = 0;
    fsp_pmi_release(relay->pmi);
}

static void arrive(struct fsp_pmi_relay *base)
{
    struct fsp_agent_relay *relay = relay_of(base);
    if (++relay->arrived <= relay->tree->child_count)
        return;
    if (relay->tree->is_root)
        release(relay);
    else
        send_to(relay->tree->neighbours,
                fsp_oob_tally_message(FSP_OOB_ARRIVED, fsp_pmi_tally(relay->pmi)));
}

static void hear(void *context, const struct fsp_tree_neighbour *from,
                 const struct fsp_oob_message *message)
{
    struct fsp_agent_relay *relay = context;
    switch (message->kind) {
    case FSP_OOB_PUT:
        fsp_pmi_deliver(relay->pmi, message->key, message->text);
        put(&relay->base, message->key, message->text);
        break;
    case FSP_OOB_GET:
        fetch(relay, from, message->key);
        break;
    case FSP_OOB_VALUE:
        hear_value(relay, message->key, fsp_oob_value_in(message));
        break;
    case FSP_OOB_ARRIVED:
        fsp_pmi_tally_add(fsp_pmi_tally(relay->pmi), fsp_oob_tally_in(message));
        arrive(&relay->base);
        break;
    case FSP_OOB_RELEASE:
        *fsp_pmi_tally(relay->pmi) = fsp_oob_tally_in(message);
        release(relay);
        break;
    default:
        break;
    }
}

void fsp_agent_relay_open(struct fsp_agent_relay *relay, struct fsp_tree *tree,
                          struct fsp_pmi_server *pmi)
{
    *relay = (struct fsp_agent_relay){
        .base = {.put = put, .get = get, .barrier = arrive}, .tree = tree, .pmi = pmi};
    TAILQ_INIT(&relay->requests);
    tree->hear = hear;
    tree->context = relay;
    fsp_pmi_set_relay(pmi, &relay->base);
}

void fsp_agent_relay_check(struct fsp_agent_relay *relay)
{
    for (uint32_t i = 0; i <= relay->tree->child_count; i++) {
        const struct fsp_tree_neighbour *neighbour = &relay->tree->neighbours[i];
        const bool is_needed = relay->arrived > 0 || (i == 0 && !TAILQ_EMPTY(&relay->requests));
        if (!neighbour->has_left || !is_needed)
            continue;
        char message[FSP_LOG_LINE_SIZE];
        snprintf(message, sizeof message,
                 "farspan: rank %u on host %s has exited, but other ranks wait for it",
                 neighbour->rank, neighbour->host);
        fsp_tree_propose(relay->tree, neighbour->status ?: EXIT_FAILURE, message);
    }
}
