/* Discrete Fourier transforms of many lines in one rank's memory. */
#pragma once

#include <complex.h>
#include <stddef.h>

#ifndef CMPLX /* glibc 2.36 leaves it out for clang */
#define CMPLX(real, imaginary) __builtin_complex((double)(real), (double)(imaginary))
#endif

enum {
    FOURIER_LONGEST = 512,
    FOURIER_LANES = 8
};

enum direction {
    FORWARD = 1,
    BACKWARD = -1
};

/* How many elements lie along one dimension of an array, and how far apart. */
struct axis {
    size_t count;
    size_t stride;
};

void fourier_prepare(void);

/* Transforms in place, without scaling. `points` counts a power of two, up to FOURIER_LONGEST, and
 * `lines` a multiple of FOURIER_LANES. */
void fourier_transform(double complex *data, struct axis points, struct axis lines,
                       enum direction direction);
