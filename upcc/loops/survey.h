/* What one iteration of a loop does, and on which paths. */
#pragma once

#include "upcc/loops/effects.h"

/* A loop within the surveyed one. */
struct inner_loop {
    const struct loop *loop;
    struct inner_loop *outer; /* null if it is directly in the body */
    bool has_exit;            /* it may end before its condition says so */
    struct inner_loop *next;  /* in the order of the source */

    /* If its counter's range is known before the iteration starts, these describe it. */
    const struct sum *counter, *extent;
    const struct symbol *symbol;
    bool has_unit_step;
};

enum {
    FLOW_CONDITIONAL = 1 << 0,
    FLOW_AFTER_JUMP = 1 << 1,
    FLOW_AFTER_CONTINUE = 1 << 2, /* of the surveyed loop */
    FLOW_NAMES_LOCAL = 1 << 3,    /* the token means something that the body declares */
    FLOW_IN_STRIP = 1 << 4,       /* a strip evaluates it */
};

/* How control comes to a token. */
struct flow {
    unsigned flags;
    struct inner_loop *inner; /* the innermost that repeats it, or null */
};

struct survey {
    const struct loop *loop;
    struct range range;             /* all of the loop after its start */
    const struct statement *guard;  /* the loop's, if it is taken for an affinity; or null */
    const struct expression *owner; /* that or the affinity: the thread that runs an iteration */
    struct flow *flows;
    struct use *uses; /* in that range */
    struct inner_loop *inner_loops;
    bool has_exit;      /* it may end before its condition says so */
    bool is_eventful;   /* it calls, synchronizes, or uses something volatile */
    bool reports;       /* it may print, which may take long, or end the program */
    bool picks_threads; /* it compares with MYTHREAD, so it may want only this thread's data */
};

/* Returns false if the loop has no shared data, or cannot or should not be translated twice. */
bool fsp_survey_loop(const struct loop *loop, bool takes_guard, struct survey *survey);

void fsp_mark_flows(const struct survey *survey, struct range range, unsigned flags);

static inline struct flow *flow_at(const struct survey *survey, const struct token *token)
{
    return &survey->flows[token - survey->range.begin];
}

static inline bool is_local(const struct survey *survey, const struct symbol *symbol)
{
    return symbol->token && range_holds(survey->loop->body, symbol->token);
}

/* Whether every iteration comes to the token, once no inner loop is empty. */
bool fsp_is_reached(const struct survey *survey, const struct token *token);

/* How many stores in the range name the variable. `*last` is set to the last of them. */
int fsp_count_stores(const struct survey *survey, const struct symbol *variable, struct range range,
                     const struct expression **last);
