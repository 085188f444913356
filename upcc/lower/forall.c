/* Lowers loops. A upc_forall (UPC 1.3, 6.6.2) tests the affinity of each iteration, unless it steps
 * through a layout: then it jumps over the iterations of other threads. */
#include "upcc/lower/forall.h"

#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/lex/openmp.h"
#include "upcc/loops/inlining.h"
#include "upcc/lower/edit.h"
#include "upcc/lower/lower.h"
#include "upcc/sema/spell.h"
#include "upcc/strips/strips.h"

static const char *value_text(const struct expression *expression)
{
    return fsp_lowered_text(fsp_lower_value, expression);
}

/* Of a pointer to `unit`, counted in units. */
static const char *position_of(const char *pointer, const struct type *unit)
{
    return fsp_format("farspan_upc_position(%s, %ld) / %s", pointer, qualifiers_of(unit).block,
                      fsp_spell_element_count(unit));
}

/* The affinity's position at the counter's present value. */
static const char *position_now(const struct stepping *stepping)
{
    const char *index = fsp_format("(long)%s", value_text(stepping->index));
    if (!stepping->base)
        return index;
    const struct type *unit = value_type(stepping->base)->base;
    return position_of(fsp_format("farspan_upc_add(%s, %s%s, %s)", value_text(stepping->base),
                                  index, fsp_times_elements(unit), fsp_layout_arguments(unit)),
                       unit);
}

/* How many iterations follow the present one. */
static const char *iterations_after(const struct stepping *stepping)
{
    const char *type =
        fsp_spell(fsp_common_type(value_type(stepping->counter), value_type(stepping->bound)));
    return fsp_format("((unsigned long)(%s)%s - (unsigned long)(%s)%s - %d)", type,
                      value_text(stepping->bound), type, stepping->counter->at->text,
                      !stepping->includes_bound);
}

static const char *advance_counter(const struct stepping *stepping, const char *from,
                                   const char *by)
{
    return fsp_format("%s = (%s)((unsigned long)%s + (unsigned long)(%s));",
                      stepping->counter->at->text, fsp_spell(value_type(stepping->counter)), from,
                      by);
}

/* Goes on to this thread's next iteration, unless this is one. */
static const char *skip_others(const struct stepping *stepping)
{
    const char *others = fsp_fresh_name("others"), *rest = fsp_fresh_name("rest");
    const char *jump = fsp_format("%s - 1 < %s ? %s - 1 : %s", others, rest, others, rest);
    return fsp_format(
        "const unsigned long %s = farspan_upc_others_from(%s, %ld); "
        "if (%s && !farspan_upc_is_in_forall()) { const unsigned long %s = %s; %s continue; }",
        others, position_now(stepping), stepping->block, others, rest, iterations_after(stepping),
        advance_counter(stepping, stepping->counter->at->text, jump));
}

static void test_each_iteration(const struct loop *loop, struct range tail, const char *attempt,
                                const char *entry)
{
    const struct expression *affinity = loop->affinity;
    const char *before = "farspan_upc_first_round((long)(", *after = "), 1)";
    if (points_to_shared(affinity)) {
        before = "(long)(";
        after = ").thread";
    } else if (affinity->type->is_unsigned) {
        before = "(long)((";
        after = ") % (unsigned long)farspan_upc_threads())";
    }
    fsp_lower_value(affinity);
    fsp_rewrite(tail,
                ") { %s if (%s@%s == " MYTHREAD_IN_C " || farspan_upc_is_in_forall()) { %s @ } }",
                attempt, before, affinity->range, after, entry, loop->body);
}

/* What goes ahead of a loop's body. */
struct prelude {
    struct strips strips;
    const char *text;
    bool skips_others;
};

/* It is made from a copy of the loop if that has fewer calls. */
static struct prelude prelude_of(const struct loop *original)
{
    const struct moment moment = fsp_this_moment();
    const struct context context = fsp_context;
    const struct loop *loop = fsp_inline_accessors(original);
    const struct affinity *affinity = NULL;
    struct prelude prelude = {.text = ""};
    struct stepping stepping;
    if (has_affinity(loop) && fsp_find_stepping(loop, &stepping)) {
        affinity = NEW(struct affinity, stepping.block, stepping.base, stepping.index,
                       position_now(&stepping));
        prelude = (struct prelude){.text = skip_others(&stepping), .skips_others = true};
    }
    prelude.strips = fsp_strip_loop(loop, affinity, original->body);
    if (prelude.strips.attempt)
        prelude.text = fsp_format("%s %s", prelude.text, prelude.strips.attempt);
    fsp_context = context;
    fsp_return_to(moment);
    return prelude;
}

static struct strips lower_affinity(const struct loop *loop)
{
    const struct range tail = {loop->after_step, loop->body.end};
    if (has_affinity(loop) && loop->keyword->openmp &&
        fsp_openmp_takes_loop(loop->keyword->openmp)) {
        /* OpenMP owns the counter, and its threads would race for the mark of a controlling loop.
         */
        test_each_iteration(loop, tail, "", "");
        return (struct strips){0};
    }
    const struct prelude prelude = prelude_of(loop);
    if (prelude.skips_others) {
        fsp_rewrite(tail, ") { %s { %s @ } }", prelude.text, fsp_enter_forall(), loop->body);
    } else if (has_affinity(loop)) {
        test_each_iteration(loop, tail, prelude.text, fsp_enter_forall());
    } else if (loop->affinity) {
        fsp_lower_value(loop->affinity);
        fsp_rewrite(tail, ") { %s (void)(@); @ }", prelude.text, loop->affinity->range, loop->body);
    } else {
        fsp_rewrite(tail, *prelude.text ? ") { %s @ }" : ") %s @", prelude.text, loop->body);
    }
    return prelude.strips;
}

static struct strips lower_plain_loop(const struct loop *loop)
{
    const struct prelude prelude = prelude_of(loop);
    if (*prelude.text) {
        fsp_insert_after(loop->after_step, fsp_format("{ %s", prelude.text));
        fsp_insert_after(loop->body.end - 1, "}");
    }
    return prelude.strips;
}

void fsp_lower_loop(const struct loop *loop)
{
    const bool is_forall = fsp_token_is(loop->keyword, "upc_forall");
    const struct strips strips = (is_forall ? lower_affinity : lower_plain_loop)(loop);
    fsp_lower_condition(loop->condition);
    fsp_lower_discarded(loop->step);
    if (loop->start_is_split) /* `for (start; ...) body` becomes `{ start; for (; ...) body }` */
        fsp_rewrite((struct range){loop->keyword, loop->start.end}, "@ for (;", loop->start);
    else if (is_forall)
        fsp_rewrite(range_of(loop->keyword), "for");
    if (!loop->start_is_split && !strips.attempt)
        return;
    fsp_drop_loop_hints(loop->keyword);
    fsp_insert_before(loop->keyword, fsp_format("{ %s", strips.attempt ? strips.declarations : ""));
    fsp_insert_after(loop->end - 1, "}");
}
