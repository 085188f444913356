/* A rank's addresses are a list of entries, each a protocol's name and an address, both after a
 * length byte. */
#include "am/routes/conduits.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "am/rma/transfer.h"
#include "am/stats/counters.h"
#include "am/stats/totals.h"
#include "am/wire/dispatch.h"
#include "base/log.h"
#include "base/memory.h"
#include "conduit/module/loader.h"

/* An entry with this name and no address says that the rank has warned of a transport it lacks. */
static const char has_warned[] = "!";

/* Why each transport failed, as "shm: ...; iwarp: ...". */
struct reasons {
    char text[FSP_REASON_SIZE];
};

static void add_reason(struct reasons *reasons, const char *transport, const char *reason)
{
    const size_t used = strlen(reasons->text);
    snprintf(reasons->text + used, sizeof reasons->text - used, "%s%s: %s", used ? "; " : "",
             transport, reason);
}

static FSP_PRINTF(2, 3) void warn(enum fsp_slowdown kind, const char *format, ...)
{
    char text[FSP_REASON_SIZE];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    fsp_links_pass_notice(&fsp_wire, kind, fsp_rank, text, strlen(text));
}

static void warn_for_module(enum fsp_slowdown kind, const char *text)
{
    warn(kind, "%s", text);
}

static void note_pinned(void *base, size_t length)
{
    FSP_APPEND(fsp_wire.pinned, ((struct iovec){base, length}));
}

static bool uses_an_adapter(const struct fsp_conduit *conduit)
{
    return conduit->pins_memory;
}

static const char *protocol_of(const struct fsp_conduit *conduit)
{
    return conduit->ops->wire ? conduit->ops->wire : conduit->ops->name;
}

static bool write_field(struct fsp_addresses *addresses, const void *bytes, size_t length)
{
    if (length >= sizeof addresses->bytes - addresses->length)
        return false;
    addresses->bytes[addresses->length++] = (uint8_t)length;
    memcpy(addresses->bytes + addresses->length, bytes, length);
    addresses->length += length;
    return true;
}

static bool write_entry(struct fsp_addresses *addresses, const char *name,
                        const struct fsp_address *address)
{
    const size_t length_before = addresses->length;
    const bool fits = write_field(addresses, name, strlen(name)) &&
                      write_field(addresses, address->bytes, address->length);
    if (!fits)
        addresses->length = length_before;
    return fits;
}

static bool read_field(const struct fsp_addresses *addresses, size_t *position,
                       struct fsp_address *field)
{
    if (*position >= addresses->length)
        return false;
    *field = (struct fsp_address){.length = addresses->bytes[(*position)++]};
    if (field->length > FSP_MIN(sizeof field->bytes, addresses->length - *position))
        return false;
    memcpy(field->bytes, addresses->bytes + *position, field->length);
    *position += field->length;
    return true;
}

static bool is_named(const struct fsp_address *name, const char *text)
{
    return name->length == strlen(text) && memcmp(name->bytes, text, name->length) == 0;
}

static bool has_entry(const struct fsp_addresses *addresses, const char *wanted)
{
    struct fsp_address name;
    struct fsp_address address;
    for (size_t at = 0; read_field(addresses, &at, &name) && read_field(addresses, &at, &address);)
        if (is_named(&name, wanted))
            return true;
    return false;
}

/* Choosing */

/* On a host with an iWARP adapter, rc's address comes first and iwarp's second. Both can be dialled
 * by either, and ranks must agree on one, so the second is only for when the first has failed. */
static bool reaches(struct fsp_conduit *conduit, uint32_t rank,
                    const struct fsp_addresses *addresses, bool takes_the_last)
{
    const char *protocol = protocol_of(conduit);
    struct fsp_address name;
    struct fsp_address address;
    bool reached = false;
    fsp_fail(FSP_UNSUPPORTED, "that rank has not opened it");
    for (size_t at = 0; (!reached || takes_the_last) && read_field(addresses, &at, &name) &&
                        read_field(addresses, &at, &address);)
        if (is_named(&name, protocol))
            reached |= conduit->ops->reaches(conduit, rank, &address);
    return reached;
}

struct fsp_link *fsp_conduits_link(struct fsp_wire *wire, uint32_t rank,
                                   const struct fsp_addresses *addresses)
{
    struct reasons reasons = {""}, adapters = {""};
    for (uint32_t i = 0; i < wire->conduit_count && wire->conduits[i] != wire->reserve; i++) {
        struct fsp_conduit *conduit = wire->conduits[i];
        if (!reaches(conduit, rank, addresses, false)) {
            add_reason(&reasons, conduit->ops->name, fsp_reason());
            if (uses_an_adapter(conduit))
                add_reason(&adapters, conduit->ops->name, fsp_reason());
            continue;
        }
        struct fsp_link *link = fsp_link_create(wire, rank, conduit);
        if (uses_an_adapter(conduit))
            link->addresses = memcpy(fsp_allocate(sizeof *addresses), addresses, sizeof *addresses);
        else if (*adapters.text && !conduit->shared_memory && !has_entry(addresses, has_warned))
            warn(FSP_SLOWED_BY_A_DETOUR, "rank %u is reached over %s (%s)", rank,
                 conduit->ops->name, adapters.text);
        return link;
    }
    fsp_fatal("no transport reaches rank %u (%s)", rank, reasons.text);
}

/* What waits in the link was cut to its packet limit. */
static bool divert(struct fsp_conduit *blocked, uint32_t rank, enum fsp_obstacle obstacle,
                   const char *cause)
{
    struct fsp_wire *wire = &fsp_wire;
    struct fsp_link *link = wire->links[rank];
    if (!link || link->conduit != blocked)
        return true;
    const bool is_short = obstacle == FSP_OBSTACLE_SHORTAGE;
    bool comes_later = false;
    for (uint32_t i = 0; i < wire->conduit_count && link->addresses; i++) {
        struct fsp_conduit *conduit = wire->conduits[i];
        if (comes_later && (conduit != wire->reserve || is_short) &&
            conduit->packet_limit >= link->packet_limit &&
            reaches(conduit, rank, link->addresses, true)) {
            link->conduit = conduit;
            if (fsp_counters)
                fsp_counters_note_transport(rank, fsp_totals_name_of(conduit));
            warn(is_short ? FSP_SLOWED_BY_SHORTAGE : FSP_SLOWED_BY_A_DETOUR,
                 "rank %u is reached over %s (%s: %s)", rank, conduit->ops->name,
                 blocked->ops->name, cause);
            return true;
        }
        comes_later |= conduit == blocked;
    }
    return false;
}

/* Opening and closing */

static enum fsp_status open_one(struct fsp_wire *wire, const struct fsp_conduit_ops *ops,
                                struct fsp_addresses *addresses)
{
    struct fsp_conduit *conduit = NULL;
    struct fsp_address address = {0};
    FSP_TRY(ops->open(&wire->host, &conduit, &address));
    if (!write_entry(addresses, protocol_of(conduit), &address)) {
        conduit->ops->close(conduit);
        return fsp_fail(FSP_FAILED,
                        "the launcher has no room for its address; name fewer transports");
    }
    conduit->divert = divert;
    wire->conduits[wire->conduit_count++] = conduit;
    wire->tripwire = wire->conduit_count == 1 && conduit->tripwire.word ? &conduit->tripwire : NULL;
    wire->networked |= !conduit->shared_memory;
    if (conduit->ops->store)
        wire->stores = true;
    if (conduit->ops->put)
        wire->shortest_transfer = FSP_MIN(wire->shortest_transfer, conduit->transfer_threshold);
    return FSP_OK;
}

static void describe_job(struct fsp_wire *wire, const struct fsp_am_job *job)
{
    wire->job = *job;
    wire->tripwire = NULL;
    wire->networked = false;
    wire->stores = false;
    wire->shortest_transfer = SIZE_MAX;
    wire->closing = false;
    wire->reserve = NULL;
    wire->pinned.count = 0;
    wire->host = (struct fsp_conduit_host){
        .rank = job->rank,
        .size = job->size,
        .ranks_on_host = job->ranks_on_host,
        .one_host = job->ranks_on_host == job->size,
        .segments = fsp_segments,
        .deliver = fsp_receive,
        .completed = fsp_transfer_completed,
        .lost = fsp_wire_lose,
    };
    memcpy(wire->host.secret, job->secret, sizeof wire->host.secret);
}

/* The last that is open, or null. */
static const struct fsp_conduit *adapter_of(const struct fsp_wire *wire)
{
    for (uint32_t i = wire->conduit_count; i-- > 0;)
        if (uses_an_adapter(wire->conduits[i]))
            return wire->conduits[i];
    return NULL;
}

/* If it opens beside one that may run short, it goes first. */
static void open_substitute(struct fsp_wire *wire, const struct fsp_conduit_ops *ops,
                            struct fsp_addresses *addresses)
{
    const struct fsp_conduit *adapter = adapter_of(wire);
    if ((adapter && !adapter->may_run_short) || open_one(wire, ops, addresses) != FSP_OK ||
        !adapter)
        return;
    struct fsp_conduit **last = &wire->conduits[wire->conduit_count - 1];
    if (last[-1] == adapter) {
        struct fsp_conduit *substitute = last[0];
        last[0] = last[-1];
        last[-1] = substitute;
    }
}

static void open_reserve(struct fsp_wire *wire, const struct fsp_conduit_ops *ops,
                         struct fsp_addresses *addresses)
{
    if (adapter_of(wire) && open_one(wire, ops, addresses) == FSP_OK)
        wire->reserve = wire->conduits[wire->conduit_count - 1];
}

enum fsp_status fsp_conduits_open(struct fsp_wire *wire, const struct fsp_am_job *job,
                                  struct fsp_addresses *addresses)
{
    struct fsp_transport_list list;
    struct reasons reasons = {""}, failures = {""};
    FSP_TRY(fsp_transports_parse(fsp_settings.transport, &list));
    describe_job(wire, job);
    fsp_transports_narrow(&list, &wire->host);
    addresses->length = 0;
    if (list.automatic && job->size == 1)
        return FSP_OK;

    fsp_modules_report_to(warn_for_module, note_pinned);
    for (uint32_t i = 0; i < list.count; i++) {
        if (list.ops[i] == list.substitute || list.ops[i] == list.reserve) {
            (list.ops[i] == list.reserve ? open_reserve : open_substitute)(wire, list.ops[i],
                                                                           addresses);
            continue;
        }
        /* One that this host lacks is passed over in silence, but not one that it has. */
        const enum fsp_status status = open_one(wire, list.ops[i], addresses);
        if (status != FSP_OK && status != FSP_UNSUPPORTED)
            add_reason(&failures, list.ops[i]->name, fsp_reason());
        if (status != FSP_OK)
            add_reason(&reasons, list.ops[i]->name, fsp_reason());
        else if (wire->host.one_host && wire->conduits[wire->conduit_count - 1]->ops->map)
            break; /* it reaches everyone */
    }
    if (wire->conduit_count == 0)
        return fsp_fail(FSP_FAILED, "%s", reasons.text);
    if (*failures.text) {
        warn(FSP_SLOWED_FROM_THE_START, "going on over another transport (%s)", failures.text);
        write_entry(addresses, has_warned, &(struct fsp_address){0});
    }
    return FSP_OK;
}

void fsp_conduits_close(struct fsp_wire *wire)
{
    while (wire->conduit_count > 0) {
        struct fsp_conduit *conduit = wire->conduits[--wire->conduit_count];
        if (conduit != wire->reserve || conduit->messages > 0)
            fsp_totals_add(conduit);
        conduit->ops->close(conduit);
    }
    fsp_notices_close(&wire->notices);
}
