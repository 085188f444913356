/* One queue for all peers, and an account for each. */
#include "am/messages/inbox.h"

#include <stdlib.h>
#include <string.h>

#include "am/self.h"
#include "base/memory.h"
#include "base/sync.h"

enum {
    ALLOWANCE = 512,
    /* A burst is more than malloc keeps at hand, so short deliveries are of one size and reused. */
    SHORT_PAYLOAD = 256,
    MOST_SPARES = ALLOWANCE,
};

_Static_assert(1 + FSP_MEDIUM_LIMIT / FSP_BYTES_PER_COST <= ALLOWANCE / 2,
               "refunds held back must leave room for any request");

struct account {
    _Atomic uint32_t spent; /* by this rank's requests */
    _Atomic uint32_t owed;  /* for the peer's */
};

_Atomic size_t fsp_inbox_length;

static STAILQ_HEAD(, fsp_delivery) inbox = STAILQ_HEAD_INITIALIZER(inbox);
static STAILQ_HEAD(, fsp_delivery) spares = STAILQ_HEAD_INITIALIZER(spares);
static size_t spare_count;
static struct fsp_spinlock inbox_lock;
static struct account *accounts; /* by rank */

void fsp_inbox_open(void)
{
    if (!accounts)
        accounts = fsp_allocate_zeroed(fsp_size, sizeof *accounts);
}

static void count_in_inbox(int change)
{
    const size_t length = atomic_load_explicit(&fsp_inbox_length, memory_order_relaxed);
    atomic_store_explicit(&fsp_inbox_length, length + (size_t)change, memory_order_relaxed);
}

static size_t copied_length(const struct fsp_message *message)
{
    return message->is_long ? 0 : message->length;
}

FSP_INLINE struct fsp_delivery *fill(struct fsp_delivery *delivery, const struct fsp_token *token,
                                     const struct fsp_message *message)
{
    const size_t copied = copied_length(message);
    delivery->is_short = copied <= SHORT_PAYLOAD;
    delivery->token = *token;
    delivery->message = *message;
    delivery->message.arguments = delivery->arguments;
    delivery->message.payload =
        message->is_long
            ? (void *)((uintptr_t)fsp_segments[message->segment].base + message->offset)
            : delivery->payload;
    for (size_t i = 0; i < message->argument_count; i++)
        delivery->arguments[i] = message->arguments[i];
    if (copied)
        memcpy(delivery->payload, message->payload, copied);
    return delivery;
}

static void append(struct fsp_delivery *delivery)
{
    STAILQ_INSERT_TAIL(&inbox, delivery, next);
    count_in_inbox(1);
}

static bool deliver_in_spare(const struct fsp_token *token, const struct fsp_message *message)
{
    fsp_spinlock_take(&inbox_lock);
    struct fsp_delivery *spare = STAILQ_FIRST(&spares);
    if (spare) {
        STAILQ_REMOVE_HEAD(&spares, next);
        spare_count--;
        append(fill(spare, token, message));
    }
    fsp_spinlock_release(&inbox_lock);
    return spare;
}

void fsp_inbox_deliver(const struct fsp_token *token, const struct fsp_message *message)
{
    const size_t copied = copied_length(message);
    if (copied <= SHORT_PAYLOAD && deliver_in_spare(token, message))
        return;
    struct fsp_delivery *delivery =
        fill(fsp_allocate(sizeof *delivery + FSP_MAX(copied, SHORT_PAYLOAD)), token, message);
    fsp_spinlock_take(&inbox_lock);
    append(delivery);
    fsp_spinlock_release(&inbox_lock);
}

struct fsp_delivery *fsp_inbox_exchange(struct fsp_delivery *handled, bool wants_another)
{
    if (!handled && atomic_load_explicit(&fsp_inbox_length, memory_order_relaxed) == 0)
        return NULL;
    fsp_spinlock_take(&inbox_lock);
    if (handled && handled->is_short && spare_count < MOST_SPARES) {
        STAILQ_INSERT_HEAD(&spares, handled, next);
        spare_count++;
        handled = NULL;
    }
    struct fsp_delivery *oldest = wants_another ? STAILQ_FIRST(&inbox) : NULL;
    if (oldest) {
        STAILQ_REMOVE_HEAD(&inbox, next);
        count_in_inbox(-1);
    }
    fsp_spinlock_release(&inbox_lock);
    if (handled)
        free(handled);
    return oldest;
}

void fsp_inbox_refund(uint32_t rank, uint32_t cost)
{
    atomic_fetch_sub_explicit(&accounts[rank].spent, cost, memory_order_relaxed);
}

bool fsp_inbox_try_to_spend(uint32_t rank, uint32_t cost)
{
    struct account *account = &accounts[rank];
    uint32_t spent = atomic_load_explicit(&account->spent, memory_order_relaxed);
    while (spent + cost <= ALLOWANCE)
        if (atomic_compare_exchange_weak(&account->spent, &spent, spent + cost))
            return true;
    return false;
}

bool fsp_inbox_owe(uint32_t rank, uint32_t cost)
{
    return atomic_fetch_add_explicit(&accounts[rank].owed, cost, memory_order_relaxed) + cost >=
           ALLOWANCE / 2;
}

uint32_t fsp_inbox_take_debt(uint32_t rank)
{
    return atomic_exchange(&accounts[rank].owed, 0);
}
