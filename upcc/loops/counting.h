/* Loops whose iterations can be counted before they run. */
#pragma once

#include "upcc/loops/index.h"

/* Finds the inductions. Returns C for how many iterations are left at most once one has begun, or
 * null if a strip cannot take the header's place. It requires what that and the header need. */
const char *fsp_count_trips(struct analysis *analysis);

/* C that moves an induction by `times` steps, from `from` if it is a pointer-to-shared and that is
 * not null. */
const char *fsp_stepped(const struct induction *induction, const char *from, const char *times);

/* Finds the ranges of the inner loops' counters. */
void fsp_bound_inner_loops(struct analysis *analysis);

/* Whether an inner loop steps a counter to a bound, and its body changes neither. */
bool fsp_ends_by_itself(const struct survey *survey, const struct loop *loop);

/* Whether it is a `for` whose constant start, bound and step give it at most `most` iterations. */
bool fsp_is_short(const struct loop *loop, long most);
