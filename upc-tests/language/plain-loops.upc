/* Loops at the edges of what may run in strips, or read from the cache. runner/random.c has the
 * common ones. The last thread runs them on thread 0's data, and on that of all threads. */
#include <limits.h>
#include <unistd.h>
#include <upc_castable.h>

#include "check.h"

enum { N = 700 };

shared [] int far[N], other[N];
shared int cyclic[N * THREADS], flags[THREADS];
shared [] int *shared pointer;
shared int bound;
#pragma pack(push, 1)
shared [] struct { char before; shared int *to[N]; } links;
#pragma pack(pop)
shared [] struct { int kept; unsigned low : 3, high : 9; long sum; } fields[N];

static void count_up(shared [] int *data)
{
    for (int i = 0; i < N; i++)
        data[i] = i;
}

static void an_iteration_sees_earlier_writes(void)
{
    for (int distance = 1; distance < 400; distance *= 7) {
        shared [] int *to = far + distance;
        count_up(far);
        for (int i = 0; i < N - distance; i++)
            to[i] = far[i];
        for (int i = 0; i < N; i++)
            CHECK(far[i] == i % distance);
    }
}

static void a_store_may_change_the_bound(void)
{
    shared [] int *place = other, *limit = &other[100];
    int own[N], *end = &own[100], i;
    *limit = *end = N;
    for (i = 0; i < *limit; i++)
        place[i] = 150;
    CHECK(i == 150);
    for (i = 0; i < *end; i++)
        own[i] = other[i];
    CHECK(i == 150);
    int *volatile hidden = &i, *counter = hidden, trips = 0;
    for (i = 0; i < N; i++, trips++)
        counter[0] += other[i] > 0;
    CHECK(trips == N - 75);
}

static void a_store_may_change_the_base(void)
{
    shared [] int *shared *volatile hidden = &pointer, *shared *alias = hidden;
    count_up(far);
    count_up(other);
    pointer = far;
    for (int i = 0; i < N; i++) {
        pointer[i] = -1;
        if (i == 100)
            *alias = other;
    }
    CHECK(far[100] == -1 && far[101] == 101 && other[100] == 100 && other[101] == -1);
}

static void private_pointers_may_be_aliases(void)
{
    int *own = (int *)&cyclic[MYTHREAD], *cast = upc_cast(far), sum = 0;
    for (int i = 0; i < N * THREADS; i++)
        cyclic[i] = 0;
    for (int i = 0; i < N; i++) {
        own[i] = 1;
        sum += cyclic[i];
    }
    CHECK(sum == N / THREADS);
    count_up(far);
    for (int i = cast ? 1 : N; i < N; i++)
        cast[i] = far[i - 1] + cyclic[i / N];
    CHECK(!cast || far[N - 1] == (THREADS == 1 ? N - 1 : 0));
}

static void casts_may_give_data_two_types(void)
{
    static shared [] long words[N];
    shared [] long *integers = words;
    shared [] double *reals = (shared [] double *)words;
    double sum = 0;
    for (int i = 0; i < N; i++) {
        reals[i] = 1;
        integers[i] = 0;
        sum += reals[i];
    }
    CHECK(sum == 0);
}

struct matrix {
    int length;
    shared [] int *data;
};

static __attribute__((noinline)) int sum_of(const struct matrix *matrix, int inner, int divisor)
{
    shared [] int *none = matrix ? matrix->data : NULL;
    int sum = 0;
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < inner; j++)
            sum += matrix->data[j + N / divisor];
        sum += far[i];
    }
    for (int i = 0; i < N; i++)
        sum += matrix ? matrix->data[i] + far[N / divisor] : none ? none[i] : far[i];
    return sum;
}

static void what_is_not_reached_is_not_evaluated(void)
{
    volatile int zero = 0;
    struct matrix *volatile nothing = NULL;
    long sum = 0;
    count_up(far);
    CHECK(sum_of(nothing, zero, zero) == N * (N - 1));
    for (long i = -200000; i < N + 200000; i++)
        sum += i < 0 || i >= N ? 0 : far[i];
    for (long i = 0; i < LONG_MAX; i++)
        if (far[i] == N - 1)
            break;
        else
            sum -= far[i];
    CHECK(sum == N - 1);
}

static void narrow_arithmetic_wraps(void)
{
    shared [] int *early = far - (UINT_MAX - 99UL);
    int sum = 0;
    count_up(far);
    for (unsigned i = UINT_MAX - 99, left = 200; left > 0; i++, left--)
        sum += i > 100 ? early[i] : far[i];
    CHECK(sum == 2 * 4950);
    for (int i = 0; i < N; i++) {
        const unsigned char byte = (unsigned char)i;
        other[i] = far[byte] + far[(unsigned)(i + (1L << 32))];
    }
    CHECK(other[N - 1] == (N - 1) % 256 + N - 1);
}

static void only_the_bytes_that_are_written_change(void)
{
    for (int i = 0; i < N; i++)
        fields[i].kept = i;
    for (int i = 0; i < N; i++)
        fields[i].low = 5;
    for (int i = 0; i < N; i++)
        fields[i].sum = fields[i].high++ + fields[i].low;
    for (int i = 0; i < N; i++)
        links.to[i] = &cyclic[i];
    for (int i = 0; i < N; i++)
        CHECK(fields[i].kept == i && fields[i].sum == 5 && links.to[i] == &cyclic[i]);
}

static int walk_until(shared [] int **place, int wanted)
{
    shared [] int *walker = far;
    register int left = N;
    while (left--)
        if (*walker++ == wanted)
            break;
    *place = walker;
    return left;
}

static void variables_end_as_they_would(void)
{
    shared [] int *place;
    count_up(far);
    CHECK(walk_until(&place, 300) == N - 301 && place == far + 301);
    CHECK(walk_until(&place, -1) == -1 && place == far + N);
}

static void a_name_may_be_declared_again(void)
{
    int *volatile hidden = NULL, *maybe = hidden, one = 1, sum = 0, next = 0;
    int *const alias = &__builtin_choose_expr(1, next, sum);
    count_up(far);
    for (int i = 0; i < 80; i++)
        for (int j = 0; j < 8; j++) {
            const int at = i * 8 + j;
            for (int j = 0; j < 3; j++)
                far[at] += j;
        }
    for (int i = 0; i < 640; i++) {
        {
            const int *maybe = &one;
            sum += *maybe;
        }
        sum += maybe ? far[i + *maybe] : far[i] - i;
    }
    CHECK(sum == 640 * 4);
    for (int i = 0; i < 100; i++) {
        far[next++] = -1;
        ++*alias;
    }
    CHECK(far[198] == -1 && far[197] == 200);
}

#ifndef __clang__
static void a_nested_function_may_come_after_the_loop(void)
{
    int next = 0;
    auto void skip(void);
    count_up(far);
    for (int i = 0; i < 100; i++) {
        far[next++] = -1;
        skip();
    }
    void skip(void) { next++; }
    CHECK(far[198] == -1 && far[197] == 197);
}
#endif

static int scale = 2;

static int scaled(int i) { return scale * far[i]; }
static unsigned char low_byte(int i) { return far[i]; }
static int twice(int value) { return value + value; }
static int next_after(int i) { i++; return far[i]; }
static void replace(int i, int value) { far[i] = 0; far[i] += value; }

static void an_accessor_means_what_a_call_does(void)
{
    int sum = 0, next = 0;
    count_up(far);
    for (int i = 0; i < 100; i++) {
        const int scale = 5;
        sum += scaled(i) + scale;
    }
    CHECK(sum == 2 * 4950 + 500);
    for (int i = 0, scale = 3; i < 100; i++)
        sum -= scaled(i) + scale;
    CHECK(sum == 200);
    for (int i = 0; i < 300; i++)
        other[i] = low_byte(i + 0.5) + far[twice(next++)] + next_after(i);
    CHECK(next == 300 && other[299] == 299 % 256 + 2 * 299 + 300);
    for (int i = 0; i < N; i++)
        replace(i, far[i] + 1);
    CHECK(far[0] == 1 && far[N - 1] == N);
}

static void a_table_of_pointers_may_change(void)
{
    shared [] int *rows[2] = {far, far}, **volatile hidden = rows, **alias = hidden;
    const volatile int width = N / 2;
    const int n = width;
    count_up(far);
    count_up(other);
    for (int i = 0; i < N; i++) {
        rows[i / n][i % n] = -1;
        if (i == 100)
            alias[0] = alias[1] = other;
    }
    CHECK(far[100] == -1 && far[101] == 101 && other[n - 1] == -1 && other[n] == n);
}

static __attribute__((noinline)) int look_up(shared int *wide, shared [] int *deep, const int *keys)
{
    int sum = 0;
    for (int i = 0; i < N; i++)
        sum += wide[keys[i]] + deep[keys[i]];
    return sum;
}

static void a_table_may_be_longer_than_it_was(void)
{
    int keys[N];
    count_up(far);
    for (int i = 0; i < N; i++)
        cyclic[i] = i;
    for (int round = 0; round < 8; round++) {
        const int most = 10 + round / 2 * 200, least = round == 5 ? -1 : 0;
        int sum = 0;
        for (int i = 0; i < N; i++)
            sum += 2 * (1 + (keys[i] = least + i % most));
        CHECK(look_up(cyclic + 1, far + 1, keys) == sum);
    }
}

static void headers_run_as_often_as_they_would(void)
{
    shared [] int *from = far, *to = other;
    int i = 0, sum = 0, steps = 0;
    count_up(far);
    far[0] = 1;
    far[600] = 0;
    while ((*to++ = *from++))
        continue;
    CHECK(from == far + 601 && to == other + 601 && other[599] == 599 && other[600] == 0);
    do
        sum += far[i];
    while (i++ < -1);
    CHECK(sum == 1 && i == 1);
    for (i = 1; i < N && far[i]; steps += far[i++] > 0)
        sum += far[i];
    CHECK(i == 600 && steps == 599 && sum == 1 + 599 * 300);
}

/* Only the last thread has a matrix, and only it has iterations that read one. */
static void a_thread_without_iterations_reads_nothing(void)
{
    struct matrix whole = {N, far}, *volatile hidden = IS_LAST_THREAD ? &whole : NULL;
    const struct matrix *matrix = hidden;
    const int first = (THREADS - 1) * N, size = N + (matrix && !matrix->length);
    int sum = 0, i;
    upc_forall (i = first + N - 1; i >= first; i--; i / size)
        sum += matrix->data[i - first] * 0 + 1;
    CHECK(i == first - 1 && sum == (matrix ? N : 0));
    for (i = -N; i < N; i++)
        if (i % THREADS == MYTHREAD)
            sum += (far + N / 2)[i / 2] * 0 + 1;
    for (i = -N; i < N; i++)
        sum -= i % THREADS == MYTHREAD;
    CHECK(sum == (matrix ? N : 0));
}

static void a_pointer_keeps_step_with_the_affinity(void)
{
    shared int *place = cyclic;
    shared [] int *beside = far;
    int i, wrong = 0;
    upc_forall (i = 0; i < N; i++, place++; place)
        *place = i;
    CHECK(place == cyclic + N);
    for (place = cyclic + --i; i >= 0; i--, place--, beside++)
        if (i % THREADS == MYTHREAD)
            wrong += *place != i;
    CHECK(wrong == 0 && beside == far + N);
}

/* All threads write at once, each its own elements or members of the same arrays. */
static void conditional_writes_leave_the_rest_alone(void)
{
    static shared [] struct { short left, right; } pairs[N];
    static shared [] int owners[N];
    for (int i = 0; MYTHREAD == 0 && i < N; i++)
        owners[i] = i / 3 % THREADS;
    const int me = MYTHREAD, last = THREADS - 1;
    for (int round = 1; round <= 20; round++) {
        upc_barrier;
        for (int i = 0; i < N; i++)
            if (owners[i] == me)
                other[i] = cyclic[i] = round + i;
        for (int i = N - 1; i >= 0; i--) {
            if (me == 0)
                pairs[i].left = round;
            if (me == last)
                pairs[i].right = round;
        }
        upc_barrier;
        int wrong = 0;
        for (int i = 0; i < N; i++)
            wrong += other[i] != round + i || cyclic[i] != round + i || pairs[i].left != round ||
                     pairs[i].right != round;
        CHECK(wrong == 0);
    }
}

static void an_inner_counter_may_stand_still(void)
{
    if (MYTHREAD == 0)
        usleep(2000);
    for (int i = 0; MYTHREAD == 0 && i < 16 * THREADS; i++)
        cyclic[i] = -5;
    upc_forall (int i = 0; i < 8 * THREADS; i++; &cyclic[i])
        for (int got = 0, seen; got < 1; got += seen)
            seen = cyclic[i] == -5;
    upc_forall (int i = 8 * THREADS; i != 16 * THREADS; i++; upc_threadof(&cyclic[i]))
        for (int turn = 0; turn < THREADS; turn++)
            turn -= cyclic[i] != -5;
}

/* Not one of these has a strict access or a fence. */
static void a_spin_on_a_relaxed_read_ends(void)
{
    shared int *own = &flags[MYTHREAD];
    for (int round = 1; round <= 6; round++) {
        if (MYTHREAD == 0 && THREADS > 1)
            usleep(2000);
        if (MYTHREAD == 0) {
            for (int thread = 0; thread < THREADS; thread++)
                flags[thread] = round;
            bound = round;
        }
        if (round == 1)
            while (flags[MYTHREAD] != 1)
                continue;
        else if (round == 2)
            while (*own != 2)
                continue;
        else if (round == 3)
            while (bound != 3)
                continue;
        else if (round == 4)
            while (bound != 4)
                usleep(1000);
        for (long i = round == 5 ? 0 : LONG_MAX; i < LONG_MAX; i++)
            if (bound == 5)
                break;
        upc_forall (int i = 0; i < 10 * THREADS; i++; i)
            for (long j = round == 6 ? 0 : LONG_MAX; j < LONG_MAX; j++)
                if (bound == 6)
                    break;
        upc_barrier;
    }
}

/* The memory model does not ask for it, but RandomAccess programs count on few lost updates. */
static void scattered_updates_read_fresh_values(void)
{
    static shared [] int words[4096], stage;
    const int asked = 1;
    if (IS_LAST_THREAD && THREADS > 1) {
        int seen = words[3000];
        upc_memput(&stage, &asked, sizeof asked);
        while (seen != 2)
            upc_memget(&seen, &stage, sizeof seen);
        words[1000]++;
        CHECK(upc_cast(words) || words[3000] == 1);
    } else if (MYTHREAD == 0 && THREADS > 1) {
        while (stage != asked)
            upc_fence;
        words[3000] = 1;
        upc_fence;
        stage = 2;
    }
}

int main(void)
{
    if (IS_LAST_THREAD) {
        an_iteration_sees_earlier_writes();
        a_store_may_change_the_bound();
        a_store_may_change_the_base();
        private_pointers_may_be_aliases();
        casts_may_give_data_two_types();
        what_is_not_reached_is_not_evaluated();
        narrow_arithmetic_wraps();
        only_the_bytes_that_are_written_change();
        variables_end_as_they_would();
        a_name_may_be_declared_again();
        an_accessor_means_what_a_call_does();
        a_table_of_pointers_may_change();
        a_table_may_be_longer_than_it_was();
        headers_run_as_often_as_they_would();
#ifndef __clang__
        a_nested_function_may_come_after_the_loop();
#endif
    }
    upc_barrier;
    a_thread_without_iterations_reads_nothing();
    upc_barrier;
    a_pointer_keeps_step_with_the_affinity();
    conditional_writes_leave_the_rest_alone();
    upc_barrier;
    a_spin_on_a_relaxed_read_ends();
    an_inner_counter_may_stand_still();
    upc_barrier;
    scattered_updates_read_fresh_values();
    return passed();
}
