/* The frame of the programs that runner/random.c writes. They have kernels: functions
 * that the threads run in turns, on the same data. The result is a hash for each, which only a
 * breach of the memory model can change. With an argument, the program repeats until that file
 * exists, and fails unless every pass gives the same. */
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <upc_atomic.h>
#include <upc_nb.h>

#include "check.h"

enum {
    LENGTH = 2400,
    ROUNDS = 4,
    ROW = 6
};

typedef unsigned long word;
typedef struct {
    word a;
    unsigned b, c;
    word d[2];
} record;

shared word w1[LENGTH * THREADS];
shared[3] word w3[LENGTH * THREADS];
shared[40] word w40[LENGTH * THREADS];
shared[600] word w600[LENGTH * THREADS];
shared[] word w0[LENGTH];
shared[40] unsigned narrow[LENGTH * THREADS];
shared[150] record records[LENGTH * THREADS];
shared record few[LENGTH * THREADS];
shared[ROW * 40] word rows[LENGTH * THREADS][ROW];
shared word scalar, table[16 * THREADS], own[THREADS];
shared[] word *shared parts[THREADS];
shared int shared_end;
shared record settings;
strict shared word turn, beacon;
shared word polled_turn;
shared uint64_t atomic_turn;
shared word locked_turn;

word buffer[LENGTH], global_sum;
int global_end, columns = 2;
shared[] word *known_parts[2];
static upc_lock_t *lock;
static upc_atomicdomain_t *domain;
static word state;

/* What a kernel is called with. Its pointers may point anywhere, and often to the same place. */
struct arguments {
    int begin, end, offset, step;
    int shifts[2];
    shared[] word *part;
    word *local;
};

static inline word mix(word value)
{
    return value * 6364136223846793005UL + (value >> 29) + 1;
}

static int below(int limit)
{
    state = mix(state);
    return (int)((state >> 33) % (word)limit);
}

static __attribute__((noinline, unused)) word through_a_call(shared[40] word *place)
{
    return (*place)++;
}

/* Accessors. */

static inline int place_of(int row, int column)
{
    return row * columns + column;
}

static inline int offset_in(const struct arguments *arguments)
{
    return arguments->offset;
}

static inline shared[40] word *cell(int at)
{
    return &w40[at];
}

static inline word fetch(const shared[] word *from, long at)
{
    return from[at];
}

static inline word fetch_or(int at, unsigned char otherwise)
{
    if (at % 5 == 0)
        return otherwise;
    const word value = *cell(at);
    return value + scalar;
}

static inline void store(int at, word value)
{
    w600[at] = value;
}

static inline void exchange(int one, int other)
{
    const word first = w0[one];
    w0[one] = fetch(w0, other);
    w0[other] = first;
}

#define FOR_EACH_ARRAY(visit)                                                             \
    visit(&w1[MYTHREAD], w1) visit(&w3[3 * MYTHREAD], w3) visit(&w40[40 * MYTHREAD], w40) \
        visit(&w600[600 * MYTHREAD], w600) visit(&narrow[40 * MYTHREAD], narrow)          \
            visit(&records[150 * MYTHREAD], records) visit(&few[MYTHREAD], few)           \
                visit(&rows[40 * MYTHREAD][0], rows) visit(&table[MYTHREAD], table)       \
                    visit(&own[MYTHREAD], own)

static word sweep(void *start, size_t size, word hash, int fills)
{
    for (char *at = start; at < (char *)start + size; at += sizeof(word)) {
        word value;
        memcpy(&value, at, sizeof value);
        hash = mix(hash ^ (fills ? 0 : value));
        if (fills)
            memcpy(at, &hash, sizeof hash);
    }
    return hash;
}

/* Hashes or fills this thread's data, in plain C. */
static word sweep_all(word hash, int fills)
{
#define SWEEP(start, array) hash = sweep((void *)(start), upc_localsizeof(array), hash, fills);
    FOR_EACH_ARRAY(SWEEP)
    if (MYTHREAD == 0) {
        SWEEP(w0, w0) SWEEP(&scalar, scalar) SWEEP(&settings, settings)
    }
    hash = sweep((word *)parts[MYTHREAD], sizeof buffer, hash, fills);
    return sweep(&global_sum, sizeof global_sum, sweep(buffer, sizeof buffer, hash, fills), fills);
}

static struct arguments draw_arguments(void)
{
    word *const locals[] = {buffer, (word *)&w1[MYTHREAD], (word *)&w600[600 * MYTHREAD],
                            (word *)parts[MYTHREAD]};
    struct arguments drawn;
    drawn.begin = 8 + below(40);
    drawn.end = drawn.begin + (below(4) ? below(330) : below(12));
    drawn.offset = below(2) ? below(900) : below(3);
    drawn.step = 1 + below(3);
    drawn.shifts[0] = below(2) ? below(200) : 0;
    drawn.shifts[1] = below(2) ? below(200) : below(3);
    drawn.part = below(4) ? parts[below(THREADS)] : w0;
    drawn.local = locals[below(4)];
    return drawn;
}

/* A thread that waits reads what others are changing, so that it has something to forget. */
static void wait_for_turn(int way, word mine)
{
    static volatile word sink;
    for (int is_mine = 0; !is_mine;) {
        sink = sink + scalar + w0[50] + w600[100] + w1[61] + parts[NEXT_THREAD][60] + settings.a;
        if (way == 0) {
            is_mine = turn == mine;
        } else if (way == 1) {
            upc_lock(lock);
            is_mine = locked_turn == mine;
            upc_unlock(lock);
        } else if (way == 2) {
            uint64_t seen;
            upc_atomic_strict(domain, &seen, UPC_GET, &atomic_turn, NULL, NULL);
            is_mine = seen == mine;
        } else {
            is_mine = polled_turn == mine;
            upc_fence;
        }
        if (!is_mine)
            usleep(50);
    }
}

static void pass_turn(word next)
{
    const uint64_t value = next;
    upc_fence;
    polled_turn = next;
    upc_lock(lock);
    locked_turn = next;
    upc_unlock(lock);
    upc_atomic_strict(domain, NULL, UPC_SET, &atomic_turn, &value, NULL);
    turn = next;
}

static word try_kernel(word (*kernel)(const struct arguments *), int number)
{
    static word turns;
    word hash = 0;
    state = (word)(number * THREADS + MYTHREAD);
    sweep_all(state, 1);
    for (int round = 0; round < ROUNDS; round++, turns += THREADS) {
        upc_barrier;
        const struct arguments arguments = draw_arguments();
        if (MYTHREAD > 0)
            wait_for_turn((number + round) % 4, turns + MYTHREAD);
        shared_end = global_end = arguments.end;
        hash = mix(hash ^ kernel(&arguments) ^ scalar ^ w0[50] ^ w600[100] ^ w1[61]);
        if (!IS_LAST_THREAD)
            pass_turn(turns + MYTHREAD + 1);
        upc_barrier;
        hash = sweep_all(hash, 0);
    }
    return hash;
}

static int run_kernels(word (*const *kernels)(const struct arguments *), int count, const char *go)
{
    static shared word hashes[THREADS];
    static shared int goes_on;
    word first[count];
    lock = upc_all_lock_alloc();
    domain = upc_all_atomicdomain_alloc(UPC_UINT64, UPC_GET | UPC_SET | UPC_ADD, 0);
    parts[MYTHREAD] = upc_alloc(sizeof buffer);
    upc_barrier;
    known_parts[0] = parts[NEXT_THREAD];
    known_parts[1] = w0;
    for (int pass = 0, passes = 1; pass < passes; pass++) {
        for (int i = 0; i < count; i++) {
            word hash = 0;
            hashes[MYTHREAD] = try_kernel(kernels[i], i);
            upc_barrier;
            for (int thread = 0; thread < THREADS; thread++)
                hash = mix(hash ^ hashes[thread]);
            if (pass == 0 && MYTHREAD == 0)
                printf("kernel%d %lx\n", i, hash);
            CHECK(pass == 0 || hash == first[i]);
            first[i] = hash;
        }
        if (MYTHREAD == 0 && pass == 0)
            puts("ready");
        if (MYTHREAD == 0)
            goes_on = go && access(go, F_OK) != 0;
        upc_barrier;
        passes += goes_on;
    }
    return passed();
}
