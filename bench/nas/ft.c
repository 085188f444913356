/* NAS FT: a diffusion equation in three dimensions, solved with Fourier transforms.
 *
 * A rank transforms its planes one at a time and puts each plane's rows straight to the ranks that
 * need them for the third dimension. So the transposition has no buffer and no phase of its own. */
#include "ft_fourier.h"
#include "nas.h"

#include <math.h>
#include <shmem.h>
#include <stdlib.h>

#define DIFFUSIVITY 1e-6

enum {
    CHECKSUM_POINTS = 1024
};

/* The real and imaginary parts of each time step's checksum. */
static const double checksums_s[][2] = {
    {554.6087004964, 484.5363331978}, {554.6385409189, 486.5304269511},
    {554.6148406171, 488.3910722336}, {554.5423607415, 490.1273169046},
    {554.4255039624, 491.7475857993}, {554.2683411902, 493.2597244941}};
static const double checksums_w[][2] = {
    {567.3612178944, 529.3246849175}, {563.1436885271, 528.2149986629},
    {559.4024089970, 527.0996558037}, {556.0698047020, 526.0027904925},
    {553.0898991250, 524.9400845633}, {550.4159734538, 523.9212247086}};
static const double checksums_a[][2] = {
    {504.6735008193, 511.4047905510}, {505.9412319734, 509.8809666433},
    {506.9376896287, 509.8144042213}, {507.7892868474, 510.1336130759},
    {508.5233095391, 510.4914655194}, {509.1487099959, 510.7917842803}};
static const double checksums_b[][2] = {
    {517.7643571579, 507.7803458597}, {515.4521291263, 508.8249431599},
    {514.6409228649, 509.6208912659}, {514.2378756213, 510.1023387619},
    {513.9626667737, 510.3976610617}, {513.7423460082, 510.5948019802},
    {513.5547056878, 510.7404165783}, {513.3910925466, 510.8576573661},
    {513.2470705390, 510.9577278523}, {513.1197729984, 511.0460304483},
    {513.0070319283, 511.1252433800}, {512.9070537032, 511.1968077718},
    {512.8182883502, 511.2616233064}, {512.7393733383, 511.3203605551},
    {512.6691062020, 511.3735928093}, {512.6064276004, 511.4218460548},
    {512.5504076570, 511.4656139760}, {512.5002331720, 511.5053595966},
    {512.4551951846, 511.5415130407}, {512.4146770029, 511.5744692211}};

static const struct problem {
    size_t x, y, z;
    int steps;
    const double (*checksums)[2];
} problems[CLASS_COUNT] = {
    [CLASS_S] = {64, 64, 64, 6, checksums_s},
    [CLASS_W] = {128, 128, 32, 6, checksums_w},
    [CLASS_A] = {256, 256, 128, 6, checksums_a},
    [CLASS_B] = {512, 256, 256, 20, checksums_b},
};

/* An array [planes][rows][columns], of which each rank has a share of the rows in every plane. */
struct volume {
    size_t planes;
    size_t rows;
    size_t columns;
    struct range our_rows;
    size_t plane_stride;
    double complex *points; /* symmetric */
};

struct solver {
    const struct problem *problem;
    struct volume spectrum; /* [z][y][x], at time 0 */
    struct volume field;    /* [y][z][x], at the latest time */
    double complex *plane;  /* on its way into one of them */
};

static struct volume volume_create(size_t planes, size_t rows, size_t columns)
{
    /* With a power of two for a stride, a line across the planes would fall into one cache set. */
    const size_t stride = nas_largest_share(rows) * columns + FOURIER_LANES;
    return (struct volume){
        .planes = planes,
        .rows = rows,
        .columns = columns,
        .our_rows = nas_share(rows, nas_rank),
        .plane_stride = stride,
        .points = nas_symmetric(planes * stride, sizeof(double complex)),
    };
}

static double complex *volume_row(const struct volume *volume, size_t plane, size_t row)
{
    return volume->points + plane * volume->plane_stride +
           (row - volume->our_rows.begin) * volume->columns;
}

/* Transforms a whole plane in both its dimensions, and deals its rows into the volume. */
static void transform_plane(const struct volume *volume, size_t index, double complex *plane,
                            enum direction direction)
{
    const struct axis columns = {volume->columns, 1};
    const struct axis rows = {volume->rows, volume->columns};

    fourier_transform(plane, columns, rows, direction);
    fourier_transform(plane, rows, columns, direction);

    /* Each rank starts with its successor, so that no target has a queue. */
    for (int step = 1; step <= nas_ranks; step++) {
        const int rank = (nas_rank + step) % nas_ranks;
        const struct range theirs = nas_share(volume->rows, rank);
        if (length(theirs) > 0)
            shmem_putmem(volume->points + index * volume->plane_stride,
                         plane + theirs.begin * volume->columns,
                         length(theirs) * volume->columns * sizeof *plane, rank);
    }
}

/* Waits for everybody's planes, and transforms the third dimension. */
static void transform_across_planes(const struct volume *volume, enum direction direction)
{
    shmem_barrier_all();
    fourier_transform(volume->points, (struct axis){volume->planes, volume->plane_stride},
                      (struct axis){length(volume->our_rows) * volume->columns, 1}, direction);
}

/* The field starts as random numbers. */
static void compute_spectrum(const struct solver *solver)
{
    const struct range ours = solver->field.our_rows;
    const size_t plane_points = solver->problem->x * solver->problem->y;
    uint64_t state = nas_skip(NAS_SEED, 2 * ours.begin * plane_points);

    for (size_t z = ours.begin; z < ours.end; z++) {
        for (size_t i = 0; i < plane_points; i++) {
            const double real = nas_random(&state);
            solver->plane[i] = CMPLX(real, nas_random(&state));
        }
        transform_plane(&solver->spectrum, z, solver->plane, FORWARD);
    }
    transform_across_planes(&solver->spectrum, FORWARD);
}

/* What is left of a wave at `time` is a product of one such factor for each dimension. */
static double decay(size_t index, size_t count, int time)
{
    const double frequency = (double)(index < count / 2 ? index : count - index);
    return exp(-4 * DIFFUSIVITY * M_PI * M_PI * frequency * frequency * time);
}

static void compute_field(const struct solver *solver, int time)
{
    const struct problem *size = solver->problem;
    const struct range ours = solver->spectrum.our_rows;
    double x_decay[FOURIER_LONGEST];

    for (size_t x = 0; x < size->x; x++)
        x_decay[x] = decay(x, size->x, time);
    for (size_t y = ours.begin; y < ours.end; y++) {
        for (size_t z = 0; z < size->z; z++) {
            const double complex *waves = volume_row(&solver->spectrum, z, y);
            const double row_decay = decay(y, size->y, time) * decay(z, size->z, time);
            for (size_t x = 0; x < size->x; x++)
                solver->plane[z * size->x + x] = waves[x] * (row_decay * x_decay[x]);
        }
        transform_plane(&solver->field, y, solver->plane, BACKWARD);
    }
    transform_across_planes(&solver->field, BACKWARD);
}

/* Its reduction also keeps the next step's puts out of a field that is still being read. */
static double complex checksum(const struct solver *solver)
{
    const struct problem *size = solver->problem;
    double complex sum = 0;

    for (size_t i = 1; i <= CHECKSUM_POINTS; i++) {
        const size_t z = 5 * i % size->z;
        if (contains(solver->field.our_rows, z))
            sum += volume_row(&solver->field, 3 * i % size->y, z)[i % size->x];
    }
    double parts[2] = {creal(sum), cimag(sum)};
    nas_sum_each(parts, 2);
    return CMPLX(parts[0], parts[1]) / (double)(size->x * size->y * size->z);
}

/* Returns whether every step's checksum is right. */
static bool evolve(const struct solver *solver)
{
    bool verified = true;

    compute_spectrum(solver);
    nas_say("step  checksum");
    for (int time = 1; time <= solver->problem->steps; time++) {
        compute_field(solver, time);
        const double complex sum = checksum(solver);
        nas_say("%4d  %.10f %+.10fi", time, creal(sum), cimag(sum));

        const double *parts = solver->problem->checksums[time - 1];
        const double complex reference = CMPLX(parts[0], parts[1]);
        verified &= cabs(sum - reference) <= 1e-12 * cabs(reference);
    }
    return verified;
}

int main(int argc, char **argv)
{
    const struct problem *problem = &problems[nas_start("FT", argc, argv)];
    const size_t most_rows = problem->y > problem->z ? problem->y : problem->z;
    struct solver solver = {.problem = problem,
                            .plane = nas_private(most_rows * problem->x, sizeof(double complex))};

    solver.spectrum = volume_create(problem->z, problem->y, problem->x);
    solver.field = volume_create(problem->y, problem->z, problem->x);
    fourier_prepare();
    compute_spectrum(&solver); /* untimed: opens every connection */

    nas_start_timer();
    const bool verified = evolve(&solver);
    const double seconds = nas_stop_timer();

    free(solver.plane);
    const double points = (double)(problem->x * problem->y * problem->z);
    return nas_finish(&(struct nas_result){
        .size = {problem->x, problem->y, problem->z},
        .iterations = problem->steps,
        .seconds = seconds,
        .operations = points * (14.8157 + 7.19641 * log(points) +
                                (5.23518 + 7.21113 * log(points)) * problem->steps),
        .operation_type = "floating point",
        .verified = verified,
    });
}
