/* NAS EP: Gaussian pairs by the polar method, tallied in square annuli. Only sums travel. */
#include "nas.h"

#include <math.h>

#define SEED UINT64_C(271828183)

enum {
    ANNULI = 10,
    BATCH = 1024
};

static const struct problem {
    int log_pairs;
    double sum_x;
    double sum_y;
} problems[CLASS_COUNT] = {
    [CLASS_S] = {24, -3.247834652034740e+3, -6.958407078382297e+3},
    [CLASS_W] = {25, -2.863319731645753e+3, -6.320053679109499e+3},
    [CLASS_A] = {28, -4.295875165629892e+3, -1.580732573678431e+4},
    [CLASS_B] = {30, 4.033815542441498e+4, -2.660669192809235e+4},
};

struct tally {
    double sum[2];
    double in_annulus[ANNULI];
};

struct point {
    double x;
    double y;
};

/* Draws BATCH points and keeps those in the unit disc, without a branch to mispredict. */
static size_t draw_in_disc(uint64_t state, struct point *points)
{
    size_t kept = 0;
    for (size_t i = 0; i < BATCH; i++) {
        const double x = 2 * nas_random(&state) - 1;
        const double y = 2 * nas_random(&state) - 1;
        points[kept] = (struct point){x, y};
        kept += x * x + y * y <= 1;
    }
    return kept;
}

static void tally_batch(struct tally *tally, size_t batch)
{
    struct point points[BATCH];
    const size_t count = draw_in_disc(nas_skip(SEED, 2 * batch * BATCH), points);

    for (const struct point *point = points; point < points + count; point++) {
        const double square = point->x * point->x + point->y * point->y;
        const double scale = sqrt(-2 * log(square) / square);
        const double x = point->x * scale;
        const double y = point->y * scale;
        tally->sum[0] += x;
        tally->sum[1] += y;
        tally->in_annulus[(int)(fabs(x) > fabs(y) ? fabs(x) : fabs(y))]++;
    }
}

int main(int argc, char **argv)
{
    const struct problem *problem = &problems[nas_start("EP", argc, argv)];
    const size_t pairs = (size_t)1 << problem->log_pairs;
    const struct range batches = nas_share(pairs / BATCH, nas_rank);
    struct tally tally = {0};

    nas_start_timer();
    for (size_t batch = batches.begin; batch < batches.end; batch++)
        tally_batch(&tally, batch);
    nas_sum_each(tally.sum, 2);
    nas_sum_each(tally.in_annulus, ANNULI);
    const double seconds = nas_stop_timer();

    nas_say("annulus      pairs");
    for (int i = 0; i < ANNULI; i++)
        nas_say("%7d  %9.0f", i, tally.in_annulus[i]);
    nas_say("sums: %.15e %.15e", tally.sum[0], tally.sum[1]);

    return nas_finish(&(struct nas_result){
        .size = {2 * pairs},
        .iterations = 1,
        .seconds = seconds,
        .operations = 2 * (double)pairs,
        .operation_type = "random numbers generated",
        .verified = nas_agrees(tally.sum[0], problem->sum_x, 1e-8) &&
                    nas_agrees(tally.sum[1], problem->sum_y, 1e-8),
    });
}
