/* Loops as a newcomer writes them, each beside a twin that was tuned by hand. The last thread runs
 * them while the others wait. A strict write after each call keeps the next from living on its
 * reads. Usage: upcrun -n 2 loops [PART-OF-NAME] */
#include <upc.h>

#include "bench/upc/timing.h"

enum { B = 4096, ROWS = 64, COLUMNS = 256, M = 64, TABLE = 256, LARGE = 1 << 20, READS = 256 };

typedef struct { double x, y, z, mass; } body;

shared [B] double x[B * THREADS], y[B * THREADS];
shared double cx[B * THREADS], cy[B * THREADS], large[LARGE * THREADS];
shared [ROWS * COLUMNS] double u[ROWS * THREADS][COLUMNS], v[ROWS * THREADS][COLUMNS];
shared [M * M] double ma[M * THREADS][M], mc[M * THREADS][M];
shared [] double mb[M][M], table[TABLE];
shared [B] int keys[B * THREADS];
shared [B] body bodies[B * THREADS];
shared body centre;
shared double alpha;
shared int count;
shared [] double *shared parts[THREADS];

shared [] double *theirs;
shared double *heap_table;
int length = B;
double sink, buffer[B];
body some_bodies[B];

#define OWN(array) ((__typeof__(array[0] + 0) *)&array[MYTHREAD * upc_blocksizeof(array)])
#define NEXT ((MYTHREAD + 1) % THREADS)

KERNEL scalar(void)
{
    upc_forall (int i = 0; i < count; i++; &y[i])
        y[i] = alpha * x[i];
}

KERNEL scalar_twin(void)
{
    const double factor = alpha, *from = OWN(x);
    double *to = OWN(y);
    for (int i = 0; i < B; i++)
        to[i] = factor * from[i];
}

KERNEL record(void)
{
    upc_forall (int i = 0; i < B * THREADS; i++; &y[i])
        y[i] = centre.mass * (x[i] - centre.x);
}

KERNEL record_twin(void)
{
    const body copy = centre;
    const double *from = OWN(x);
    double *to = OWN(y);
    for (int i = 0; i < B; i++)
        to[i] = copy.mass * (from[i] - copy.x);
}

KERNEL look_up(void)
{
    upc_forall (int i = 0; i < B * THREADS; i++; &y[i])
        y[i] = table[keys[i]];
}

KERNEL look_up_twin(void)
{
    const int *key = OWN(keys);
    double copy[TABLE], *to = OWN(y);
    upc_memget(copy, table, sizeof copy);
    for (int i = 0; i < B; i++)
        to[i] = copy[key[i]];
}

KERNEL heap_look_up(void)
{
    upc_forall (int i = 0; i < B * THREADS; i++; &y[i])
        y[i] = heap_table[keys[i]];
}

KERNEL product(void)
{
    upc_forall (int i = 0; i < M * THREADS; i++; &ma[i][0])
        for (int k = 0; k < M; k++)
            for (int j = 0; j < M; j++)
                mc[i][j] += ma[i][k] * mb[k][j];
}

KERNEL product_twin(void)
{
    static double b[M][M];
    double (*a)[M] = (void *)ma[M * MYTHREAD], (*c)[M] = (void *)mc[M * MYTHREAD];
    upc_memget(b, mb, sizeof b);
    for (int i = 0; i < M; i++)
        for (int k = 0; k < M; k++)
            for (int j = 0; j < M; j++)
                c[i][j] += a[i][k] * b[k][j];
}

KERNEL line(void)
{
    upc_forall (int i = 1; i < B * THREADS - 1; i++; &y[i])
        y[i] = (x[i - 1] + x[i + 1]) / 2;
}

KERNEL clamped_line(void)
{
    const int last = B * THREADS - 1;
    upc_forall (int i = last; i >= 0; i--; &y[i])
        y[i] = (x[i > 0 ? i - 1 : 0] + x[i < last ? i + 1 : last]) / 2;
}

KERNEL line_twin(void)
{
    const double *from = OWN(x);
    double *to = OWN(y);
    for (int i = 1; i < B - 1; i++)
        to[i] = (from[i - 1] + from[i + 1]) / 2;
    to[0] = (x[MYTHREAD * B - 1] + from[1]) / 2;
}

KERNEL cyclic_line(void)
{
    upc_forall (int i = 1; i < B * THREADS - 1; i++; i)
        cy[i] = (cx[i - 1] + cx[i + 1]) / 2;
}

KERNEL cyclic_line_twin(void)
{
    static double right[B];
    double *to = OWN(cy);
    upc_memget(buffer, &cx[MYTHREAD - 1], sizeof buffer);
    upc_memget(right, &cx[0], sizeof right);
    for (int i = 0; i < B - 1; i++)
        to[i] = (buffer[i] + right[i + 1]) / 2;
}

KERNEL grid(void)
{
    upc_forall (int i = 1; i < ROWS * THREADS - 1; i++; &v[i][0])
        for (int j = 1; j < COLUMNS - 1; j++)
            v[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4;
}

KERNEL grid_inside(void)
{
    for (int i = 1; i < ROWS * THREADS - 1; i++)
        upc_forall (int j = 1; j < COLUMNS - 1; j++; &v[i][j])
            v[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 4;
}

static double old_value(int i, int j)
{
    return u[i][j];
}

static void set_value(int i, int j, double value)
{
    v[i][j] = value;
}

KERNEL grid_by_calls(void)
{
    upc_forall (int i = 1; i < ROWS * THREADS - 1; i++; &v[i][0])
        for (int j = 1; j < COLUMNS - 1; j++)
            set_value(i, j, (old_value(i - 1, j) + old_value(i + 1, j) + old_value(i, j - 1) +
                             old_value(i, j + 1)) / 4);
}

KERNEL grid_twin(void)
{
    double (*from)[COLUMNS] = (void *)u[ROWS * MYTHREAD], (*to)[COLUMNS] = (void *)v[ROWS * MYTHREAD];
    double halo[COLUMNS];
    upc_memget(halo, u[ROWS * MYTHREAD - 1], sizeof halo);
    for (int i = 0; i < ROWS - 1; i++) {
        const double *above = i > 0 ? from[i - 1] : halo;
        for (int j = 1; j < COLUMNS - 1; j++)
            to[i][j] = (above[j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
    }
}

KERNEL own_cyclic(void)
{
    for (int i = MYTHREAD; i < B * THREADS; i += THREADS)
        cx[i] = cx[i] / 2 + 1;
}

KERNEL own_block(void)
{
    for (int i = MYTHREAD * B; i < (MYTHREAD + 1) * B; i++)
        y[i] = y[i] / 2 + 1;
}

KERNEL own_part(void)
{
    for (int i = 0; i < length; i++)
        parts[MYTHREAD][i] = parts[MYTHREAD][i] / 2 + 1;
}

KERNEL own_walk(void)
{
    shared [B] double *const end = &y[MYTHREAD * B] + B;
    for (shared [B] double *place = &y[MYTHREAD * B]; place < end; place++)
        *place = *place / 2 + 1;
}

KERNEL own_guarded(void)
{
    for (int i = 0; i < B * THREADS; i++)
        if (i % THREADS == MYTHREAD)
            cx[i] = cx[i] / 2 + 1;
}

KERNEL own_twin(void)
{
    double *own = OWN(cx);
    for (int i = 0; i < B; i++)
        own[i] = own[i] / 2 + 1;
}

KERNEL get(void)
{
    for (int i = 0; i < B; i++)
        buffer[i] = theirs[i];
}

KERNEL get_twin(void)
{
    upc_memget(buffer, theirs, sizeof buffer);
}

KERNEL put(void)
{
    for (int i = 0; i < B; i++)
        theirs[i] = buffer[i];
}

KERNEL put_twin(void)
{
    upc_memput(theirs, buffer, sizeof buffer);
}

KERNEL search(void)
{
    int i = 0;
    while (i < length && theirs[i] >= 0)
        i++;
    sink = i;
}

KERNEL search_twin(void)
{
    int i = 0;
    upc_memget(buffer, theirs, sizeof buffer);
    while (i < length && buffer[i] >= 0)
        i++;
    sink = i;
}

KERNEL put_some(void)
{
    for (int i = 0; i < B; i++)
        if (i % 64 != 0)
            theirs[i] += 1;
}

KERNEL put_some_twin(void)
{
    upc_memget(buffer, theirs, sizeof buffer);
    for (int i = 0; i < B; i++)
        if (i % 64 != 0)
            buffer[i] += 1;
    upc_memput(theirs, buffer, sizeof buffer);
}

KERNEL get_members(void)
{
    double sum = 0;
    for (int i = NEXT * B; i < NEXT * B + B; i++)
        sum += bodies[i].mass * (bodies[i].x + bodies[i].y + bodies[i].z);
    sink = sum;
}

KERNEL get_members_twin(void)
{
    double sum = 0;
    upc_memget(some_bodies, &bodies[NEXT * B], sizeof some_bodies);
    for (int i = 0; i < B; i++)
        sum += some_bodies[i].mass * (some_bodies[i].x + some_bodies[i].y + some_bodies[i].z);
    sink = sum;
}

KERNEL put_member(void)
{
    for (int i = 0; i < B; i++)
        bodies[NEXT * B + i].mass = buffer[i];
}

KERNEL put_member_twin(void)
{
    upc_memget(some_bodies, &bodies[NEXT * B], sizeof some_bodies);
    for (int i = 0; i < B; i++)
        some_bodies[i].mass = buffer[i];
    upc_memput(&bodies[NEXT * B], some_bodies, sizeof some_bodies);
}

KERNEL sweep_blocked(void)
{
    double sum = 0;
    for (int i = 0; i < B * THREADS; i++)
        sum += x[i];
    sink = sum;
}

KERNEL sweep_cyclic(void)
{
    double sum = 0;
    for (int i = 0; i < B * THREADS; i++)
        sum += cx[i];
    sink = sum;
}

KERNEL sweep_parts(void)
{
    double sum = 0;
    for (int i = 0; i < length * THREADS; i++)
        sum += parts[i / length][i % length];
    sink = sum;
}

KERNEL sweep_twin(void)
{
    double sum = 0;
    for (int thread = 0; thread < THREADS; thread++) {
        upc_memget(buffer, &cx[thread], sizeof buffer);
        for (int i = 0; i < B; i++)
            sum += buffer[i];
    }
    sink = sum;
}

static inline unsigned long somewhere(void)
{
    static unsigned long state;
    state = state * 6364136223846793005UL + 1;
    return (state >> 40) % LARGE * THREADS + NEXT;
}

KERNEL scattered(void)
{
    for (int i = 0; i < READS; i++)
        sink += large[somewhere()];
}

KERNEL scattered_twin(void)
{
    for (int i = 0; i < READS; i++) {
        double value;
        upc_memget(&value, &large[somewhere()], sizeof value);
        sink += value;
    }
}

static void (*timed)(void);

KERNEL fenced(void)
{
    static strict shared int calls[THREADS];
    timed();
    calls[MYTHREAD] = 1;
}

#define LOOP(name, twin, elements) {#name, name, twin, elements}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*plain)(void), (*twin)(void);
        double elements;
    } loops[] = {
        LOOP(scalar, scalar_twin, B),
        LOOP(record, record_twin, B),
        LOOP(look_up, look_up_twin, B),
        LOOP(heap_look_up, look_up_twin, B),
        LOOP(product, product_twin, M * M * M),
        LOOP(line, line_twin, B),
        LOOP(clamped_line, line_twin, B),
        LOOP(cyclic_line, cyclic_line_twin, B),
        LOOP(grid, grid_twin, ROWS * COLUMNS),
        LOOP(grid_inside, grid_twin, ROWS * COLUMNS),
        LOOP(grid_by_calls, grid_twin, ROWS * COLUMNS),
        LOOP(own_cyclic, own_twin, B),
        LOOP(own_block, own_twin, B),
        LOOP(own_part, own_twin, B),
        LOOP(own_walk, own_twin, B),
        LOOP(own_guarded, own_twin, B),
        LOOP(get, get_twin, B),
        LOOP(put, put_twin, B),
        LOOP(search, search_twin, B),
        LOOP(put_some, put_some_twin, B),
        LOOP(get_members, get_members_twin, B),
        LOOP(put_member, put_member_twin, B),
        LOOP(sweep_blocked, sweep_twin, 2 * B),
        LOOP(sweep_cyclic, sweep_twin, 2 * B),
        LOOP(sweep_parts, sweep_twin, 2 * B),
        LOOP(scattered, scattered_twin, READS),
    };
    if (THREADS != 2 || argc > 2) {
        if (MYTHREAD == 0)
            fputs("Usage: upcrun -n 2 loops [PART-OF-NAME]\n", stderr);
        return 2;
    }
    parts[MYTHREAD] = upc_alloc(sizeof buffer);
    upc_memset(parts[MYTHREAD], 0, sizeof buffer);
    upc_memset(&large[MYTHREAD], 0, LARGE * sizeof(double));
    upc_forall (int i = 0; i < B * THREADS; i++; &keys[i])
        keys[i] = rand() % TABLE;
    heap_table = upc_all_alloc(TABLE, sizeof(double));
    upc_memset(&heap_table[MYTHREAD], 0, TABLE / THREADS * sizeof(double));
    count = B * THREADS;
    upc_barrier;
    theirs = parts[NEXT];
    for (size_t i = 0; MYTHREAD == 1 && i < sizeof loops / sizeof *loops; i++) {
        if (argc > 1 && !strstr(loops[i].name, argv[1]))
            continue;
        timed = loops[i].plain;
        const double plain = 1e9 * seconds_for(fenced, 4) / loops[i].elements;
        timed = loops[i].twin;
        const double twin = 1e9 * seconds_for(fenced, 4) / loops[i].elements;
        printf("%s %.4g %.4g %.2f\n", loops[i].name, plain, twin, plain / twin);
    }
    upc_barrier;
}
