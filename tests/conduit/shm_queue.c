/* The shm queue between threads, where ThreadSanitizer can watch it. */
#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "conduit/shm/queue.h"

enum {
    WRITERS = 3,
    PACKETS = 20000,
};

static struct fsp_queue *queue;
static struct fsp_queue_reader reader;
static sem_t alarm_clock;

static void make_queue(void)
{
    queue = mmap(NULL, sizeof *queue, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(queue != MAP_FAILED);
    reader = (struct fsp_queue_reader){.queue = queue};
    sem_init(&alarm_clock, 0, 0);
}

TestSuite(shm_queue, .init = make_queue);

static size_t length_of(uint32_t number)
{
    return 1 +
           number * 2654435761U % (number % 8 ? 2 * FSP_QUEUE_INLINE : FSP_LARGEST_PACKET_LIMIT);
}

static bool push(struct fsp_queue_writer *writer, uint32_t source, uint32_t number, size_t length)
{
    char bytes[FSP_LARGEST_PACKET_LIMIT];
    memset(bytes, (int)(number + source), length);
    return fsp_queue_push(writer, source,
                          &(struct fsp_packet){bytes, 1, bytes + 1, length - 1, false, false});
}

static bool holds(const struct fsp_queue_entry *entry, uint32_t number, size_t length)
{
    const char *bytes = entry->bytes;
    return entry->length == length && bytes[0] == (char)(number + entry->source) &&
           memcmp(bytes, bytes + 1, length - 1) == 0;
}

static void *write_packets(void *argument)
{
    struct fsp_queue_writer writer = {.queue = queue};
    for (uint32_t number = 0; number < PACKETS; number++) {
        while (!push(&writer, (uint32_t)(uintptr_t)argument, number, length_of(number)))
            sched_yield();
        if (fsp_queue_claim_alarm(queue, false))
            sem_post(&alarm_clock);
    }
    return NULL;
}

Test(shm_queue, a_sleeping_reader_gets_every_packet_of_every_writer_in_order, .timeout = 300)
{
    pthread_t threads[WRITERS];
    uint32_t received[WRITERS] = {0};
    for (uintptr_t i = 0; i < WRITERS; i++)
        pthread_create(&threads[i], NULL, write_packets, (void *)i);
    for (uint32_t count = 0; count < WRITERS * PACKETS; count++) {
        struct fsp_queue_entry entry;
        while (!fsp_queue_peek(&reader, &entry))
            fsp_queue_set_alarm(&reader, FSP_ALARM_ANY) ? sem_wait(&alarm_clock) : sched_yield();
        const uint32_t number = received[entry.source % WRITERS]++;
        if (entry.source >= WRITERS || !holds(&entry, number, length_of(number)))
            cr_assert_fail("packet %u of writer %u is wrong", number, entry.source);
        fsp_queue_pop(&reader, &entry);
    }
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    cr_assert(fsp_queue_set_alarm(&reader, FSP_ALARM_NONE));
}

static void fill_and_empty(struct fsp_queue_writer *writer, size_t length, uint32_t capacity)
{
    struct fsp_queue_entry entry;
    uint32_t count = 0;
    while (count <= capacity && push(writer, 7, count, length))
        count++;
    cr_assert_eq(count, capacity);
    for (uint32_t number = 0; number < count; number++) {
        if (!fsp_queue_peek(&reader, &entry) || !holds(&entry, number, length))
            cr_assert_fail("packet %u is wrong", number);
        fsp_queue_pop(&reader, &entry);
    }
    cr_assert_not(fsp_queue_peek(&reader, &entry));
}

Test(shm_queue, a_full_queue_refuses_and_overwrites_nothing)
{
    struct fsp_queue_writer writer = {.queue = queue};
    fill_and_empty(&writer, FSP_QUEUE_INLINE, FSP_QUEUE_SLOTS);
    fill_and_empty(&writer, FSP_LARGEST_PACKET_LIMIT, FSP_QUEUE_BULK / FSP_LARGEST_PACKET_LIMIT);
}

/* As if this much had passed through, and all of it had been read. */
static void skip_to(struct fsp_queue_cursor cursor)
{
    reader.next = cursor;
    queue->reserved = cursor;
    queue->released = cursor;
    for (uint32_t back = 1; back <= FSP_QUEUE_SLOTS; back++) {
        const uint32_t slot = cursor.slot - back;
        queue->slots[slot % FSP_QUEUE_SLOTS].header =
            (struct fsp_queue_header){.lap = (uint16_t)(slot / FSP_QUEUE_SLOTS + 1)};
    }
}

Test(shm_queue, the_counters_wrap)
{
    struct fsp_queue_writer writer = {.queue = queue};
    skip_to((struct fsp_queue_cursor){-100U, -(uint32_t)FSP_LARGEST_PACKET_LIMIT});
    fill_and_empty(&writer, 8, FSP_QUEUE_SLOTS);
    fill_and_empty(&writer, FSP_LARGEST_PACKET_LIMIT, FSP_QUEUE_BULK / FSP_LARGEST_PACKET_LIMIT);
}

Test(shm_queue, one_writer_wakes_the_reader_and_only_for_what_it_asked)
{
    cr_assert_not(fsp_queue_claim_alarm(queue, true));
    fsp_queue_set_alarm(&reader, FSP_ALARM_URGENT);
    cr_assert_not(fsp_queue_claim_alarm(queue, false));
    cr_assert(fsp_queue_claim_alarm(queue, true));
    cr_assert_not(fsp_queue_claim_alarm(queue, true));
}

static bool is_tripped(const struct fsp_tripwire *tripwire)
{
    return *tripwire->word != tripwire->value;
}

Test(shm_queue, the_tripwire_tells_of_a_packet_that_came_before_or_after_it_was_set)
{
    struct fsp_queue_writer writer = {.queue = queue};
    struct fsp_queue_entry entry;
    struct fsp_tripwire tripwire;
    for (uint32_t number = 0; number < 3 * FSP_QUEUE_SLOTS; number++) {
        fsp_queue_set_tripwire(&reader, &tripwire);
        cr_assert_not(is_tripped(&tripwire));
        cr_assert(push(&writer, 0, number, 8) && is_tripped(&tripwire));
        fsp_queue_set_tripwire(&reader, &tripwire);
        cr_assert(is_tripped(&tripwire) && fsp_queue_peek(&reader, &entry));
        fsp_queue_pop(&reader, &entry);
    }
}
