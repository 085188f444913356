/* Writes the C for a loop's strips. In outline:
 *
 *     long wait = 0;
 *     for (start; condition; step) {
 *         if (--wait < 0) {
 *             the preamble, which counts the iterations that are left
 *             trips = farspan_upc_open_strip(the windows);
 *             for (trip = 0; trip < trips; trip++, step)
 *                 the body, with views for its shared accesses
 *             if (trips > 0) { take the last step back; continue; }
 *             wait = -trips - 1;
 *         }
 *         the body
 *     } */
#include "upcc/strips/strips.h"

#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/loops/counting.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/spell.h"
#include "upcc/strips/copy.h"
#include "upcc/strips/owners.h"
#include "upcc/strips/views.h"

enum {
    LEAST_WORK = 8, /* iterations for which a strip can repay its opening */
    FEW_ACCESSES = 4,
    FIRST_STRIP = 32, /* a search starts without strips, and they grow as it goes on */
    GROWTH = 8,
    LONGEST_PAUSE = 64, /* between tries for a piece that is long enough */
    GUESSED_TRIPS = 16  /* of an inner loop that cannot be counted */
};

#define SYSTEM_LINES "\n# 1 \"<upcc>\" 3\n" /* on which the C compiler gives no warning */

enum verdict {
    VERDICT_STRIPS,
    VERDICT_NO_GAIN,
    VERDICT_FALSE_PREMISE,
};

struct writer {
    struct survey survey;
    struct analysis analysis;
    struct windows windows;
    struct copy copy;
    const struct affinity *affinity; /* null unless strips pass other threads' iterations */
    struct affinity followed;
    struct range first_body;
    const char *wait, *pause, *most, *count, *phase, *views, *trips,
        *trip; /* the names of variables */
};

const char *fsp_enter_forall(void)
{
    return fsp_format("const _Bool %s __attribute__((__cleanup__(farspan_upc_leave_forall), "
                      "__unused__)) = farspan_upc_enter_forall();",
                      fsp_fresh_name("nested"));
}

/* A debugger steps into the code of an ordinary access. */
static int least_work(void)
{
    return fsp_dialect.is_for_debugger ? 1 : LEAST_WORK;
}

static bool passes_blocks(const struct affinity *affinity)
{
    return affinity && affinity->block > 1 && affinity->block < FARSPAN_UPC_LARGE_BLOCK;
}

/* How many iterations the strip has passed, those of other threads included. */
static const char *iterations_passed(const struct writer *writer)
{
    const struct affinity *affinity = writer->affinity;
    if (!affinity)
        return writer->trip;
    if (passes_blocks(affinity))
        return fsp_format("(%s + (long)((unsigned long)(%s + %s) / %ld) * %ld * "
                          "(farspan_upc_threads() - 1))",
                          writer->trip, writer->phase, writer->trip, affinity->block,
                          affinity->block);
    return affinity->block == 1 ? fsp_format("(%s" TIMES_THREADS ")", writer->trip) : writer->trip;
}

/* Whether the affinity moves with the counter alone. */
static bool has_steady_affinity(struct analysis *analysis, const struct affinity *affinity)
{
    const struct sum *index = fsp_value_of(analysis, affinity->index);
    const struct address base = affinity->base ? fsp_pointer_of(analysis, affinity->base)
                                               : (struct address){NULL, fsp_constant(0)};
    long stride;
    if (!index || !fsp_is_multiple(fsp_stride_of(index), "", &stride) || stride != 1 ||
        fsp_has_terms(index, VARIABLE_INNER) || !fsp_is_fixed(base.index))
        return false;
    fsp_require(index->needs);
    fsp_require(base.base);
    fsp_require(base.index->needs);
    return true;
}

static bool follows_owner(struct writer *writer, int fewest)
{
    struct analysis *analysis = &writer->analysis;
    if (writer->affinity)
        return has_steady_affinity(analysis, writer->affinity);
    if (!fsp_follow_owner(analysis, fewest, &writer->followed))
        return false;
    writer->affinity = writer->followed.block ? &writer->followed : NULL;
    analysis->trip.text = iterations_passed(writer);
    analysis->shortcuts = NULL; /* they have the old text for the trip */
    analysis->temporaries = NULL;
    if (writer->survey.guard) {
        const struct expression *guard = bare(writer->survey.guard->condition);
        fsp_note_shortcut(analysis, guard, fsp_constant(fsp_token_is(guard->at, "==")));
    }
    return true;
}

static enum verdict analyze(struct writer *writer, const struct loop *loop, bool takes_guard,
                            bool takes_premises)
{
    struct analysis *analysis = &writer->analysis;
    struct survey *survey = &writer->survey;
    if (writer->affinity == &writer->followed)
        writer->affinity = NULL;
    if (!fsp_survey_loop(loop, takes_guard, survey) ||
        (!survey->inner_loops && fsp_is_short(loop, least_work() - 1)))
        return VERDICT_NO_GAIN;
    *analysis = (struct analysis){
        .preamble = {survey, writer->count, takes_premises, NULL, NULL},
        .survey = survey,
        .trip = {.kind = VARIABLE_TRIP, .text = iterations_passed(writer)},
    };
    const char *trips = fsp_count_trips(analysis), *count = writer->count;
    const int fewest = survey->inner_loops ? 1 : least_work();
    if (!trips ||
        (!analysis->is_counted && (survey->is_eventful || survey->reports || survey->inner_loops)))
        return VERDICT_NO_GAIN;
    survey->has_exit |= analysis->has_test;
    fsp_require(fsp_add_statement(&analysis->preamble,
                                  fsp_format("%s = farspan_upc_least(%s, %s); if (%s < %d) %s = 0;",
                                             count, count, trips, count, fewest, count),
                                  NULL));
    if (survey->owner && !follows_owner(writer, fewest))
        return VERDICT_NO_GAIN;
    fsp_bound_inner_loops(analysis);
    writer->windows = (struct windows){.analysis = analysis, .affinity = writer->affinity};
    if (!fsp_choose_windows(&writer->windows))
        return VERDICT_NO_GAIN;
    writer->copy = fsp_find_copy(&writer->windows);
    return fsp_check_premises(&writer->windows) ? VERDICT_STRIPS : VERDICT_FALSE_PREMISE;
}

static bool gains(struct writer *writer, const struct loop *loop, bool takes_guard)
{
    const bool was_in_long_block = fsp_context.in_long_block;
    fsp_context.in_long_block = true; /* the preamble runs once for many iterations */
    enum verdict verdict = analyze(writer, loop, takes_guard, true);
    if (verdict == VERDICT_FALSE_PREMISE)
        verdict = analyze(writer, loop, takes_guard, false);
    fsp_context.in_long_block = was_in_long_block;
    return verdict == VERDICT_STRIPS;
}

static const char *work_text(const struct survey *survey)
{
    const char *text = "0L";
    for (const struct inner_loop *inner = survey->inner_loops; inner; inner = inner->next) {
        if (inner->next && inner->next->outer == inner)
            continue;
        text = fsp_format("%s + 1L", text);
        for (const struct inner_loop *each = inner; each; each = each->outer)
            text = each->counter ? fsp_format("%s * (%s + 1)", text, fsp_sum_text(each->extent))
                                 : fsp_format("%s * %d", text, GUESSED_TRIPS);
    }
    return survey->inner_loops ? text : "1L";
}

/* Calls `parse` at `begin`, which has been parsed before. */
static const char *parse_again(const char *(*parse)(const struct survey *),
                               const struct survey *survey, struct token *begin, bool is_fallback)
{
    const struct context context = fsp_context;
    const struct moment moment = fsp_this_moment();
    const bool hid_warnings = fsp_dialect.hides_warnings;
    fsp_dialect.hides_warnings = true;
    fsp_context.in_long_block = fsp_context.in_fallback = is_fallback;
    fsp_context.in_expansion &= !is_fallback;
    fsp_next = begin;
    fsp_scope_enter();
    const char *text = parse(survey);
    fsp_scope_leave();
    fsp_dialect.hides_warnings = hid_warnings;
    fsp_context = context;
    fsp_return_to(moment);
    return text;
}

static const char *parse_body(const struct survey *survey)
{
    (void)survey;
    fsp_parse_statement();
    return NULL;
}

static const char *parse_step(const struct survey *survey)
{
    fsp_lower_discarded(fsp_parse_expression());
    return fsp_text_of(survey->loop->step->range);
}

static const char *parse_tests(const struct survey *survey)
{
    const char *text = "1";
    for (const struct conjunct *each = fsp_conjuncts_of(fsp_parse_expression()); each;
         each = each->next)
        if (flow_at(survey, each->expression->at)->flags & FLOW_IN_STRIP) {
            fsp_lower_condition(each->expression);
            text = fsp_format("%s && (%s)", text, fsp_text_of(each->expression->range));
        }
    return text;
}

/* A step or a condition, with views for its shared accesses. */
static const char *second_clause(const char *(*parse)(const struct survey *),
                                 const struct survey *survey, const struct expression *clause)
{
    if (!clause)
        return "1";
    const struct edit *edits = fsp_set_edits_aside(clause->range);
    const char *text = parse_again(parse, survey, clause->range.begin, false);
    fsp_restore_edits(clause->range, edits);
    return text;
}

/* A small loop over a row of a sparse matrix, say. */
static bool may_be_short(const struct writer *writer)
{
    const struct survey *survey = &writer->survey;
    const struct expression *condition = survey->loop->condition;
    int variables = 0, accesses = 0;
    for (const struct use *use = survey->uses; use; use = use->next) {
        variables += condition && range_holds(condition->range, use->lvalue->at);
        accesses += is_shared(use->lvalue->type);
    }
    return !writer->affinity && !survey->inner_loops && variables > 1 && accesses <= FEW_ACCESSES;
}

static void take_shortcuts(const struct analysis *analysis, bool is_in_strip)
{
    for (const struct shortcut *each = analysis->shortcuts; each; each = each->next)
        if (fsp_is_required(each->needs))
            each->at->shortcut = is_in_strip ? each->text : NULL;
}

/* The first body is left with calls for its accesses if it will seldom run, to compile faster. */
static const char *second_body(const struct writer *writer)
{
    const struct windows *windows = &writer->windows;
    const struct survey *survey = &writer->survey;
    const struct range body = survey->loop->body;
    const struct edit *edits = fsp_set_edits_aside(body);
    take_shortcuts(&writer->analysis, true);
    parse_again(parse_body, survey, body.begin, false);
    take_shortcuts(&writer->analysis, false);
    const char *text = fsp_second_copy_of(body);
    fsp_restore_edits(body, edits);
    for (const struct access *each = windows->accesses; each; each = each->next)
        if (each->window)
            each->use->lvalue->at->view = NULL;
    if (!windows->often_fails && !writer->analysis.has_pieces && !survey->has_exit &&
        !may_be_short(writer)) {
        fsp_set_edits_aside(writer->first_body);
        parse_again(parse_body, survey, writer->first_body.begin, true);
    }
    for (const struct access *each = windows->accesses; each; each = each->next)
        if (each->window && each->window->stride->terms)
            each->use->lvalue->at->has_own_strips = true;
    return text;
}

/* The loop over a strip, if its header does more than count. */
static const char *loop_with_header(const struct writer *writer)
{
    const struct survey *survey = &writer->survey;
    const char *goes_on = fsp_fresh_name("goes_on");
    const char *step = second_clause(parse_step, survey, survey->loop->step);
    const char *tests = second_clause(parse_tests, survey, survey->loop->condition);
    return fsp_format(
        "{ _Bool %s = 1; for (; %s; %s = ++%s < %s && ((void)(%s), %s)) { %s" SYSTEM_LINES
        "} } if (%s < %s) break;",
        goes_on, goes_on, goes_on, writer->trip, writer->trips, step, tests, second_body(writer),
        writer->trip, writer->trips);
}

/* The same if it only counts. It leaves the header's inductions as the last iteration found them.
 * Pointers-to-shared are set anew, so that the C compiler can drop their steps. */
static const char *counted_loop(const struct writer *writer)
{
    const struct affinity *affinity = writer->affinity;
    const char *times = affinity && affinity->block == 1 ? "farspan_upc_threads()" : "1L";
    const char *test = fsp_format("%s < %s", writer->trip, writer->trips);
    const char *before = "", *steps = "", *leaps = "", *after = "";
    long step;
    for (const struct induction *each = writer->analysis.inductions; each; each = each->next) {
        const struct type *type = fsp_unqualified(each->name->type);
        const char *name = each->name->at->text, *start = each->start->prerequisite->name;
        const bool is_in_header = !range_holds(writer->survey.loop->body, each->update->at);
        if (passes_blocks(affinity)) {
            before = fsp_format("%s = (%s)(%s + %s);", name, fsp_spell(type), start,
                                iterations_passed(writer));
            leaps = fsp_format("%s--; %s", writer->trip, before);
            continue;
        }
        if (!is_pointer_to_shared(type))
            leaps =
                fsp_format("%s %s;", leaps,
                           fsp_stepped(each, NULL, fsp_format("%s * %s", writer->trips, times)));
        if (is_in_header)
            steps = fsp_format("%s, %s", steps, fsp_stepped(each, NULL, times));
        if (is_pointer_to_shared(type) && each->start->prerequisite->is_needed)
            after = fsp_format(
                "%s %s;", after,
                fsp_stepped(each, start,
                            fsp_format("(%s - %d) * %s", writer->trips, is_in_header, times)));
        else if (is_in_header)
            after = fsp_format("%s %s;", after, fsp_stepped(each, NULL, fsp_format("-%s", times)));
        /* Only so does the C compiler see that an unsigned counter does not wrap. */
        if (is_in_header && !affinity && type->is_unsigned && type->size == fsp_int.size &&
            fsp_is_multiple(each->step, "", &step) && step == 1 && each == writer->analysis.counter)
            test = fsp_format("%s < (unsigned)(%s + %s)", name, start, writer->trips);
    }
    const char *copy = writer->copy.to ? fsp_format("if (%s) { %s = %s; %s } else",
                                                    fsp_copy_text_for(writer->copy, writer->trips),
                                                    writer->trip, writer->trips, leaps)
                                       : "";
    return fsp_format("%s for (; %s; %s++%s) { %s %s" SYSTEM_LINES "} %s %s", copy, test,
                      writer->trip, steps, before, second_body(writer),
                      writer->survey.has_exit
                          ? fsp_format("if (%s < %s) break;", writer->trip, writer->trips)
                          : "",
                      after);
}

/* Turns the count of all iterations into that of this thread's. */
static const char *own_share(const struct writer *writer)
{
    const struct affinity *affinity = writer->affinity;
    if (!affinity)
        return fsp_format("const long %s = 0;", writer->phase);
    const char *position = fsp_fresh_name("position");
    return fsp_format("const long %s = %s, %s = %s %% %ld; "
                      "%s = farspan_upc_own_share(%s, %s, %ld);",
                      position, affinity->position, writer->phase, position, affinity->block,
                      writer->count, position, writer->count, affinity->block);
}

static bool may_map(const struct writer *writer)
{
    for (const struct inner_loop *inner = writer->survey.inner_loops; inner; inner = inner->next)
        if (!inner->counter)
            return false;
    for (const struct access *each = writer->windows.accesses; each; each = each->next)
        if (each->use->lvalue->at->view && !each->window)
            return false;
    return !writer->survey.reports && !writer->windows.is_own_only && !writer->windows.has_ordinary;
}

/* Sets the wait for when too few iterations are left. After a short piece, a long one may follow.
 */
static const char *pause_text(const struct writer *writer)
{
    const char *wait = writer->wait, *pause = writer->pause;
    return writer->analysis.has_pieces
               ? fsp_format("%s = %s; %s = farspan_upc_least(2 * %s + 1, %d);", wait, pause, pause,
                            pause, LONGEST_PAUSE)
               : fsp_format("%s = %d;", wait, least_work());
}

static const char *attempt_text(const struct writer *writer, struct tables tables)
{
    const char *shapes = fsp_fresh_name("shapes"), *windows = fsp_fresh_name("windows");
    const char *strip = fsp_fresh_name("strip"), *work = fsp_fresh_name("work");
    const char *count = writer->count, *wait = writer->wait, *trips = writer->trips;
    const char *opening = fsp_format(
        "%s static const struct farspan_upc_shape %s[] = {%s}; "
        "const struct farspan_upc_window %s[] = {%s}; struct farspan_upc_view %s[%d]; "
        "struct farspan_upc_strip %s __attribute__((__cleanup__(farspan_upc_close_strip))) = "
        "{%s, %s, %s, %d, %s, %s, %ld, %s, %d, 0}; const long %s = farspan_upc_open_strip(&%s);",
        tables.declarations, shapes, tables.shapes, windows, tables.windows, writer->views,
        tables.count, strip, shapes, windows, writer->views, tables.count, count, work,
        writer->affinity ? writer->affinity->block : 0, writer->phase, may_map(writer), trips,
        strip);
    const char *growth = writer->survey.has_exit
                             ? fsp_format("if (%s > %s) { %s = %s; %s *= %d; }", count,
                                          writer->most, count, writer->most, writer->most, GROWTH)
                             : "";
    const bool is_forall = has_affinity(writer->survey.loop);
    const char *views = fsp_bind_views(&writer->windows, writer->views, writer->trip);
    const char *loop = (writer->analysis.runs_header ? loop_with_header : counted_loop)(writer);
    return fsp_format(
        SYSTEM_LINES
        "if (--%s < 0%s) { long %s = 1L << 32; %s %s const long %s = %s; %s %s "
        "if (%s > 0 && (%s >= %d || %s * %s >= %d)%s) { %s "
        "if (%s > 0) { long %s = 0; %s %s %s %s = %s = 0; continue; } %s = -%s - 1; } }%s",
        wait, is_forall ? " && !farspan_upc_is_in_forall()" : "", count,
        fsp_preamble_text(&writer->analysis.preamble), own_share(writer), work,
        work_text(&writer->survey), growth, pause_text(writer), count, count, least_work(), count,
        work, least_work(), tables.conditions, opening, trips, writer->trip, views,
        is_forall && writer->windows.is_own_only ? fsp_enter_forall() : "", loop, wait,
        writer->pause, wait, trips, fsp_line_marker(writer->survey.loop->after_step));
}

struct strips fsp_strip_loop(const struct loop *loop, const struct affinity *affinity,
                             struct range first_body)
{
    if (loop->is_nested && loop->affinity && !fsp_is_idle(loop->affinity))
        return (struct strips){0};
    if (fsp_dialect.has_no_strips || (fsp_dialect.is_for_debugger && !affinity) ||
        loop->is_for_directive)
        return (struct strips){0};
    struct writer writer = {
        .affinity = affinity,
        .first_body = first_body,
        .wait = fsp_fresh_name("wait"),
        .pause = fsp_fresh_name("pause"),
        .most = fsp_fresh_name("most"),
        .count = fsp_fresh_name("count"),
        .phase = fsp_fresh_name("phase"),
        .views = fsp_fresh_name("views"),
        .trips = fsp_fresh_name("trips"),
        .trip = fsp_fresh_name("trip"),
    };
    if (!(loop->guard && gains(&writer, loop, true)) && !gains(&writer, loop, false))
        return (struct strips){0};
    const struct tables tables = fsp_tables_for(&writer.windows);
    if (tables.count > FARSPAN_UPC_MOST_WINDOWS)
        return (struct strips){0};
    return (struct strips){fsp_format("long %s = %d, %s __attribute__((__unused__)) = 0, "
                                      "%s __attribute__((__unused__)) = %d;",
                                      writer.wait, writer.survey.has_exit ? FIRST_STRIP : 0,
                                      writer.pause, writer.most, 2 * GROWTH * FIRST_STRIP),
                           attempt_text(&writer, tables)};
}
