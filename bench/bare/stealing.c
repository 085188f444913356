/* The search of `work-stealing` on two processes, with no more between them than it needs: one
 * message for each remote operation, and an answer for each that fetches. The second process is a
 * fork, so an address means the same to both. */
#include "bench/bare/bare.h"

#define POLL_INTERVAL 6e-6 /* half or twice this is slower */

static long shmem_long_atomic_fetch(long *word, int pe);
static long shmem_long_atomic_fetch_inc(long *word, int pe);
static long shmem_long_atomic_compare_swap(long *word, long expected, long value, int pe);
static void shmem_long_atomic_set(long *word, long value, int pe);
static void shmem_long_atomic_add(long *word, long value, int pe);
static void shmem_getmem(void *to, void *from, size_t length, int pe);
static void shmem_barrier_all(void);

#include "bench/tree-search.h"

struct message {
    enum {
        SET,
        ADD,
        FETCH_ADD,
        COMPARE_SWAP,
        GET,
        ANSWER
    } kind;
    long *word;
    long value; /* or the length of a get, whose data follows its answer */
    long expected;
};

static long arrivals, visited_by_partner;

static long apply(struct message request)
{
    const long old = *request.word;
    if (request.kind == ADD || request.kind == FETCH_ADD)
        *request.word += request.value;
    else if (request.kind == SET || old == request.expected)
        *request.word = request.value;
    return old;
}

static void serve(struct message request)
{
    struct {
        struct message head;
        uint64_t data[LARGEST_PARCEL];
    } answer;
    const size_t length = request.kind == GET ? (size_t)request.value : 0;
    answer.head = (struct message){ANSWER, .value = request.kind == GET ? 0 : apply(request)};
    memcpy(answer.data, request.word, length);
    if (request.kind != SET && request.kind != ADD)
        move(SEND, &answer, sizeof answer.head + length);
}

static long operate(struct message request, int pe)
{
    static double last_poll;
    struct message heard;
    if (pe == me) {
        if (now() - last_poll > POLL_INTERVAL) {
            while (receive_if_begun(&heard, sizeof heard))
                serve(heard);
            last_poll = now();
        }
        return apply(request);
    }
    move(SEND, &request, sizeof request);
    if (request.kind == SET || request.kind == ADD)
        return 0;
    for (CHECK(move(RECEIVE, &heard, sizeof heard)); heard.kind != ANSWER;) {
        serve(heard);
        CHECK(move(RECEIVE, &heard, sizeof heard));
    }
    return heard.value;
}

static long shmem_long_atomic_fetch(long *word, int pe)
{
    return operate((struct message){FETCH_ADD, word, 0, 0}, pe);
}

static long shmem_long_atomic_fetch_inc(long *word, int pe)
{
    return operate((struct message){FETCH_ADD, word, 1, 0}, pe);
}

static long shmem_long_atomic_compare_swap(long *word, long expected, long value, int pe)
{
    return operate((struct message){COMPARE_SWAP, word, value, expected}, pe);
}

static void shmem_long_atomic_set(long *word, long value, int pe)
{
    operate((struct message){SET, word, value, 0}, pe);
}

static void shmem_long_atomic_add(long *word, long value, int pe)
{
    operate((struct message){ADD, word, value, 0}, pe);
}

static void shmem_getmem(void *to, void *from, size_t length, int pe)
{
    if (pe == me) {
        memcpy(to, from, length);
        return;
    }
    operate((struct message){GET, from, (long)length, 0}, pe);
    CHECK(move(RECEIVE, to, length));
}

static void shmem_barrier_all(void)
{
    shmem_long_atomic_add(&arrivals, 1, 1 - me);
    for (struct message heard; arrivals == 0; serve(heard))
        CHECK(move(RECEIVE, &heard, sizeof heard));
    arrivals--;
}

static long search_all(void)
{
    long visited = 0;
    for (uint64_t tree = 0; tree < count_trees(effort.seconds); tree++)
        visited += search_together(scramble(tree));
    return visited;
}

static void search_as_partner(void)
{
    me = 1;
    shmem_long_atomic_set(&visited_by_partner, search_all(), 0);
    shmem_barrier_all();
}

double measure_tcp_work_stealing(void)
{
    static struct shelf own_shelf;
    static long own_count;
    shelf = &own_shelf;
    unfinished = &own_count;
    pes = 2;
    const pid_t partner = connect_to(search_as_partner);
    const double began = now();
    long visited = search_all();
    const double took = now() - began;
    shmem_barrier_all();
    hang_up(partner);

    long expected = 0;
    for (uint64_t tree = 0; tree < count_trees(effort.seconds); tree++)
        expected += search_alone(scramble(tree));
    visited += visited_by_partner;
    CHECK(visited == expected);
    return (double)visited / took / 1e6;
}
