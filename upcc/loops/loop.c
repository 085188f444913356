/* The list of statements, and the parts of a loop. */
#include "upcc/loops/loop.h"

#include "upcc/arena.h"
#include "upcc/lex/openmp.h"

static const struct statement *newest;

void fsp_note_statement(struct statement statement)
{
    newest = NEW(struct statement, statement.keyword, statement.governed, statement.loop,
                 statement.condition, newest);
}

struct moment fsp_this_moment(void)
{
    return (struct moment){fsp_newest_expression(), newest};
}

void fsp_return_to(struct moment moment)
{
    fsp_forget_expressions_after(moment.expression);
    newest = moment.statement;
}

const struct expression *fsp_compared_with_my_thread(const struct expression *comparison)
{
    comparison = bare(comparison);
    if (comparison->kind != EXPRESSION_BINARY || !fsp_token_is(comparison->at, "== !="))
        return NULL;
    if (bare(comparison->left)->kind == EXPRESSION_MYTHREAD)
        return comparison->right;
    return bare(comparison->right)->kind == EXPRESSION_MYTHREAD ? comparison->left : NULL;
}

const struct statement *fsp_guard_of(const struct loop *loop)
{
    const struct range body = without_braces(loop->body);
    const struct statement *first = newest;
    while (first != loop->beginning.statement && first->keyword != body.begin)
        first = first->older;
    if (loop->affinity || loop->tests_last || first == loop->beginning.statement ||
        !first->condition || !fsp_compared_with_my_thread(first->condition))
        return NULL;
    if (fsp_token_is(bare(first->condition)->at, "=="))
        return first->governed.end == body.end ? first : NULL;
    const struct range jump = without_braces(first->governed);
    return jump.end - jump.begin == 2 && fsp_token_is(jump.begin, "continue") ? first : NULL;
}

const struct conjunct *fsp_conjuncts_of(const struct expression *condition)
{
    const struct conjunct *list = NULL;
    for (; condition; condition = condition->left) {
        condition = bare(condition);
        if (condition->kind != EXPRESSION_LOGICAL || !fsp_token_is(condition->at, "&&"))
            return NEW(struct conjunct, condition, list);
        list = NEW(struct conjunct, bare(condition->right), list);
    }
    return NULL;
}

bool fsp_declares(struct range range, const struct name *name)
{
    for (const struct token *token = range.begin; token < range.end; token++)
        if (token->name == name && token->is_declared)
            return true;
    return false;
}

/* Labels, static objects and assembly must exist only once, and the code that goes ahead of the
 * body cannot name the body's types. */
bool fsp_can_be_repeated(struct range body)
{
    for (const struct token *token = body.begin; token < body.end; token++)
        if (fsp_token_is(token, "static extern asm typedef") || token->is_label ||
            fsp_follows_directive(token) ||
            (fsp_token_is(token, "goto") && fsp_token_is(token + 1, "*")) ||
            (fsp_token_is(token, "struct union enum") &&
             (token[1].kind != TOKEN_IDENTIFIER || fsp_token_is(token + 2, "{ ;"))))
            return false;
    return true;
}
