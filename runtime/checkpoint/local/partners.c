/* A partner asks one ward at a time for one block at a time, so each kind of message has one slot,
 * and a rank's memory does not grow with the number of its wards. */
#include "runtime/checkpoint/local/partners.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

#include "am/message.h"
#include "am/self.h"
#include "base/clock.h"
#include "base/host/host_name.h"
#include "base/host/resources.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/os/io.h"
#include "base/sync.h"
#include "runtime/checkpoint/copy_ahead.h"
#include "runtime/control/coordinator.h"
#include "runtime/services.h"
#include "runtime/topology/topology.h"

enum {
    BLOCK_SIZE = 2 << 20
};

enum kind {
    MESSAGE_PLACE,    /* to rank 0 */
    MESSAGE_PARTNERS, /* from it */
    MESSAGE_ASK,
    MESSAGE_DATA,
    MESSAGE_BLOCK, /* follows the data */
};

struct place {
    uint64_t host;
    uint32_t rank;
    struct fsp_host_name name;
};

struct ask {
    uint64_t offset;
    uint32_t file; /* past the last, it ends the exchange */
};

struct block {
    uint32_t length; /* a short one ends its file */
    uint32_t sibling;
    char name[64]; /* empty if the ward has no more */
};

static struct {
    struct place *places; /* on rank 0 */
    _Atomic uint32_t place_count;
    struct fsp_partners partners;
    atomic_bool has_partners;
    struct ask ask;
    atomic_bool has_ask;
    char *data;
    struct block block;
    atomic_bool has_block;
    _Atomic uint32_t arrivals;
} mail;

static bool is_rank_or_none(uint32_t rank)
{
    return rank < fsp_size || rank == FSP_NO_RANK;
}

static bool makes_sense(const struct fsp_message *message)
{
    const struct fsp_partners *partners = message->payload;
    const struct block *block = message->payload;
    switch (message->arguments[0]) {
    case MESSAGE_PLACE:
        return mail.places && message->length == sizeof *mail.places;
    case MESSAGE_PARTNERS:
        return message->length == sizeof *partners && is_rank_or_none(partners->partner) &&
               is_rank_or_none(partners->first_ward);
    case MESSAGE_ASK:
        return message->length == sizeof mail.ask;
    case MESSAGE_DATA:
        return mail.data && message->arguments[1] + (uint64_t)message->length <= BLOCK_SIZE;
    case MESSAGE_BLOCK:
        return message->length == sizeof *block && block->length <= BLOCK_SIZE &&
               is_rank_or_none(block->sibling) && memchr(block->name, '\0', sizeof block->name);
    default:
        return false;
    }
}

static void on_message(struct fsp_token *token, const struct fsp_message *message)
{
    fsp_service_require(!message->is_long && message->argument_count == 2 && makes_sense(message),
                        token->source);
    switch ((enum kind)message->arguments[0]) {
    case MESSAGE_PLACE:
        memcpy(&mail.places[token->source], message->payload, sizeof *mail.places);
        mail.place_count++;
        break;
    case MESSAGE_PARTNERS:
        memcpy(&mail.partners, message->payload, sizeof mail.partners);
        mail.has_partners = true;
        break;
    case MESSAGE_ASK:
        memcpy(&mail.ask, message->payload, sizeof mail.ask);
        mail.has_ask = true;
        break;
    case MESSAGE_DATA:
        memcpy(mail.data + message->arguments[1], message->payload, message->length);
        return;
    case MESSAGE_BLOCK:
        memcpy(&mail.block, message->payload, sizeof mail.block);
        mail.has_block = true;
        break;
    }
    mail.arrivals++;
    fsp_futex_wake_all(&mail.arrivals);
}

void fsp_partners_start(void)
{
    fsp_service_register(FSP_SERVICE_PARTNERS, on_message);
}

static void post(uint32_t rank, enum kind kind, uint32_t offset, const void *body, size_t length)
{
    const uint32_t arguments[] = {kind, offset};
    const struct fsp_message message = {.handler = FSP_SERVICE_PARTNERS,
                                        .argument_count = FSP_COUNT_OF(arguments),
                                        .arguments = arguments,
                                        .payload = body,
                                        .length = length};
    fsp_service_send(rank, &message, true);
}

/* Choosing */

struct host {
    const struct place *places;
    uint32_t count;
};

static int compare_places(const void *one, const void *other)
{
    const struct place *first = one;
    const struct place *second = other;
    if (first->host != second->host)
        return first->host < second->host ? -1 : 1;
    return first->rank < second->rank ? -1 : 1;
}

static int compare_hosts(const void *one, const void *other)
{
    return ((const struct host *)one)->places->rank < ((const struct host *)other)->places->rank
               ? -1
               : 1;
}

static uint32_t rank_at(const struct host *host, uint64_t index)
{
    return index < host->count ? host->places[index].rank : FSP_NO_RANK;
}

static void describe(FILE *text, const struct host *host, const struct host *next)
{
    fprintf(text, "host %s %s", host->places->name.text, next ? next->places->name.text : "-");
    for (uint32_t first = 0, last = 0; first < host->count; first = ++last) {
        while (rank_at(host, last + 1) == rank_at(host, last) + 1)
            last++;
        fprintf(text, "%c%u", first ? ',' : ' ', rank_at(host, first));
        if (last > first)
            fprintf(text, "-%u", rank_at(host, last));
    }
    fputc('\n', text);
}

static void assign(const struct host *host, const struct host *previous, const struct host *next)
{
    for (uint32_t i = 0; i < host->count; i++) {
        struct fsp_partners partners = {rank_at(host, 0), FSP_NO_RANK, FSP_NO_RANK, FSP_NO_RANK};
        if (next) {
            partners.partner = rank_at(next, i % next->count);
            partners.first_ward = rank_at(previous, i);
            partners.sibling = rank_at(host, (uint64_t)i + next->count);
        }
        post(rank_at(host, i), MESSAGE_PARTNERS, 0, &partners, sizeof partners);
    }
}

/* The hosts form a ring, in the order of their first ranks. */
static char *assign_all(struct place *places)
{
    qsort(places, fsp_size, sizeof *places, compare_places);
    struct host *hosts = fsp_allocate_zeroed(fsp_size, sizeof *hosts);
    uint32_t count = 0;
    for (uint32_t i = 0; i < fsp_size; i++) {
        if (i == 0 || places[i].host != places[i - 1].host)
            hosts[count++].places = &places[i];
        hosts[count - 1].count++;
    }
    qsort(hosts, count, sizeof *hosts, compare_hosts);
    char *lines = NULL;
    size_t size;
    FILE *text = open_memstream(&lines, &size);
    if (!text)
        fsp_fatal("out of memory");
    for (uint32_t i = 0; i < count; i++) {
        const struct host *next = count > 1 ? &hosts[(i + 1) % count] : NULL;
        assign(&hosts[i], &hosts[(i + count - 1) % count], next);
        describe(text, &hosts[i], next);
    }
    if (fclose(text) != 0)
        fsp_fatal("out of memory");
    free(hosts);
    return lines;
}

struct fsp_partners fsp_partners_choose(const char *local, char **hosts)
{
    mail.places = fsp_rank == 0 ? fsp_allocate_zeroed(fsp_size, sizeof *mail.places) : NULL;
    mail.place_count = 0;
    fsp_coordinator_agree(&(struct fsp_vote){0});
    const struct place place = {XXH3_64bits_withSeed(local, strlen(local), fsp_host_name_digest()),
                                fsp_rank, fsp_host_name()};
    post(0, MESSAGE_PLACE, 0, &place, sizeof place);
    if (mail.places) {
        for (uint32_t seen; seen = mail.arrivals, mail.place_count < fsp_size;)
            fsp_futex_wait(&mail.arrivals, seen, FSP_FOREVER);
        *hosts = assign_all(mail.places);
        free(mail.places);
        mail.places = NULL;
    }
    for (uint32_t seen; seen = mail.arrivals, !atomic_exchange(&mail.has_partners, false);)
        fsp_futex_wait(&mail.arrivals, seen, FSP_FOREVER);
    return mail.partners;
}

/* Exchanging */

struct exchange {
    const struct fsp_partners *partners;
    const char *directory;
    const char *const *names;
    size_t count;
    enum fsp_status status;

    bool is_awaited; /* by the partner */
    uint32_t ward;
    struct ask ask;
    int fd; /* of the ward's file, or -1 */
};

static bool read_block(const char *path, char *bytes, uint64_t offset, uint32_t *length)
{
    const int fd = fsp_open_unnoted(path, O_RDONLY);
    if (fd < 0)
        return false;
    *length = (uint32_t)fsp_read_at(fd, bytes, BLOCK_SIZE, offset);
    const int cause = *length == BLOCK_SIZE ? 0 : errno;
    close(fd);
    errno = cause;
    return cause == 0;
}

static void serve(struct exchange *exchange, struct ask ask)
{
    const uint32_t partner = exchange->partners->partner;
    char *bytes = mail.data + BLOCK_SIZE;
    struct block block = {.sibling = exchange->partners->sibling};
    if (ask.file < exchange->count) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", exchange->directory, exchange->names[ask.file]);
        if (read_block(path, bytes, ask.offset, &block.length))
            snprintf(block.name, sizeof block.name, "%s", exchange->names[ask.file]);
        else
            exchange->status = fsp_fail(FSP_FAILED, "cannot read %s: %m", path);
    }
    for (uint32_t at = 0; at < block.length; at += FSP_MEDIUM_LIMIT)
        post(partner, MESSAGE_DATA, at, bytes + at, FSP_MIN(block.length - at, FSP_MEDIUM_LIMIT));
    post(partner, MESSAGE_BLOCK, 0, &block, sizeof block);
    exchange->is_awaited = *block.name;
}

static void close_copy(struct exchange *exchange)
{
    if (exchange->fd >= 0)
        close(exchange->fd);
    exchange->fd = -1;
}

static bool fits_in_memory(int fd)
{
    if (!fsp_file_takes_memory(fd) || fsp_checkpoint_spare_memory() >= (uint64_t)2 * BLOCK_SIZE)
        return true;
    errno = ENOSPC;
    return false;
}

static void store(struct exchange *exchange, const struct block *block)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", exchange->directory, block->name);
    if (exchange->fd < 0)
        exchange->fd = fsp_open_unnoted(path, O_WRONLY | O_CREAT | O_TRUNC);
    const bool is_last = block->length < BLOCK_SIZE;
    if (exchange->fd < 0 || !fits_in_memory(exchange->fd) ||
        !fsp_write_at(exchange->fd, mail.data, block->length, exchange->ask.offset) ||
        (is_last && (fsync(exchange->fd) != 0 || !fsp_sync_folder_of(path)))) {
        exchange->status = fsp_fail(FSP_FAILED, "cannot write %s: %m", path);
        exchange->ask.file = UINT32_MAX;
    } else if (is_last) {
        close_copy(exchange);
        exchange->ask = (struct ask){.file = exchange->ask.file + 1};
    } else {
        exchange->ask.offset += BLOCK_SIZE;
    }
}

static void ask_ward(const struct exchange *exchange)
{
    if (exchange->ward != FSP_NO_RANK)
        post(exchange->ward, MESSAGE_ASK, 0, &exchange->ask, sizeof exchange->ask);
}

static void receive(struct exchange *exchange, const struct block *block)
{
    if (*block->name) {
        store(exchange, block);
    } else {
        close_copy(exchange);
        exchange->ward = block->sibling;
        exchange->ask = (struct ask){.file = exchange->status == FSP_OK ? 0 : UINT32_MAX};
    }
    ask_ward(exchange);
}

enum fsp_status fsp_partners_exchange(const struct fsp_partners *partners, const char *directory,
                                      const char *const *names, size_t count)
{
    if (partners->partner == FSP_NO_RANK)
        return FSP_OK;
    struct exchange exchange = {partners, directory,          names,
                                count,    .is_awaited = true, .ward = partners->first_ward,
                                .fd = -1};
    const size_t size = (size_t)2 * BLOCK_SIZE; /* one block comes in while another goes out */
    mail.data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mail.data == MAP_FAILED) {
        exchange.status = fsp_fail(FSP_FAILED, "no memory for a partner's copy: %m");
        exchange.count = 0;
        exchange.ask.file = UINT32_MAX;
    }
    ask_ward(&exchange);
    while (exchange.is_awaited || exchange.ward != FSP_NO_RANK) {
        const uint32_t seen = mail.arrivals;
        if (atomic_exchange(&mail.has_ask, false))
            serve(&exchange, mail.ask);
        else if (atomic_exchange(&mail.has_block, false))
            receive(&exchange, &mail.block);
        else
            fsp_futex_wait(&mail.arrivals, seen, FSP_FOREVER);
    }
    if (mail.data != MAP_FAILED)
        munmap(mail.data, size);
    mail.data = NULL;
    return exchange.status;
}
