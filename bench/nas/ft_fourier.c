/* A radix-2 FFT on several lines side by side, so that every butterfly is a vector operation. */
#include "ft_fourier.h"

#include <math.h>

/* The same point of each line. */
struct lanes {
    double real[FOURIER_LANES];
    double imaginary[FOURIER_LANES];
};

static double complex roots[FOURIER_LONGEST / 2];
static size_t bit_reversed[FOURIER_LONGEST];

void fourier_prepare(void)
{
    for (size_t i = 0; i < FOURIER_LONGEST / 2; i++)
        roots[i] = cexp(CMPLX(0, 2 * M_PI * (double)i / FOURIER_LONGEST));
    for (size_t i = 1; i < FOURIER_LONGEST; i++)
        bit_reversed[i] = (bit_reversed[i / 2] + i % 2 * FOURIER_LONGEST) / 2;
}

static inline void butterfly(struct lanes *restrict even, struct lanes *restrict odd, double cosine,
                             double sine)
{
    for (size_t lane = 0; lane < FOURIER_LANES; lane++) {
        const double real = cosine * odd->real[lane] - sine * odd->imaginary[lane];
        const double imaginary = cosine * odd->imaginary[lane] + sine * odd->real[lane];
        odd->real[lane] = even->real[lane] - real;
        odd->imaginary[lane] = even->imaginary[lane] - imaginary;
        even->real[lane] += real;
        even->imaginary[lane] += imaginary;
    }
}

/* Takes the points in bit-reversed order and leaves their transform in natural order. */
static void combine(struct lanes *work, size_t count, enum direction direction)
{
    for (size_t half = 1; half < count; half *= 2) {
        const size_t root_step = FOURIER_LONGEST / 2 / half;
        for (struct lanes *group = work; group < work + count; group += 2 * half) {
            for (size_t k = 0; k < half; k++) {
                const double complex root = roots[k * root_step];
                butterfly(&group[k], &group[half + k], creal(root),
                          (double)direction * cimag(root));
            }
        }
    }
}

static void gather(struct lanes *work, const double complex *data, struct axis points,
                   size_t line_stride)
{
    const size_t spacing = FOURIER_LONGEST / points.count;
    for (size_t i = 0; i < points.count; i++, data += points.stride) {
        struct lanes *point = &work[bit_reversed[i * spacing]];
        for (size_t lane = 0; lane < FOURIER_LANES; lane++) {
            point->real[lane] = creal(data[lane * line_stride]);
            point->imaginary[lane] = cimag(data[lane * line_stride]);
        }
    }
}

static void scatter(const struct lanes *work, double complex *data, struct axis points,
                    size_t line_stride)
{
    for (size_t i = 0; i < points.count; i++, data += points.stride)
        for (size_t lane = 0; lane < FOURIER_LANES; lane++)
            data[lane * line_stride] = CMPLX(work[i].real[lane], work[i].imaginary[lane]);
}

void fourier_transform(double complex *data, struct axis points, struct axis lines,
                       enum direction direction)
{
    static _Alignas(64) struct lanes work[FOURIER_LONGEST];

    for (size_t line = 0; line < lines.count; line += FOURIER_LANES) {
        gather(work, data + line * lines.stride, points, lines.stride);
        combine(work, points.count, direction);
        scatter(work, data + line * lines.stride, points, lines.stride);
    }
}
