/* The table of words, which starts with the keywords of GNU C and UPC. */
#include <string.h>

#include "upcc/arena.h"
#include "upcc/dialect.h"
#include "upcc/lex/token.h"

enum {
    BUCKETS = 1 << 15
};

static struct name *buckets[BUCKETS];

static struct name *find_or_add(const char *text, size_t length)
{
    uint32_t hash = 2166136261; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * 16777619;
    struct name **bucket = &buckets[hash % BUCKETS];
    for (struct name *name = *bucket; name; name = name->next)
        if (strncmp(name->text, text, length) == 0 && !name->text[length])
            return name;
    return *bucket = NEW(struct name, .text = fsp_copy_text(text, length), .next = *bucket);
}

static struct name *add_keyword(const char *spelling, const char *standard)
{
    struct name *name = find_or_add(spelling, strlen(spelling));
    name->keyword = standard;
    return name;
}

#define FOR_EACH_WORD(word, list) \
    for (char *rest = fsp_format("%s", list), *word; (word = strsep(&rest, " "));)

static void add_keywords(void)
{
    FOR_EACH_WORD(word, "auto break case char const continue default do double else enum extern "
                        "float for goto if int long register return short signed sizeof static "
                        "struct switch typedef union unsigned void volatile while _Alignas "
                        "_Alignof _Atomic _BitInt _Bool _Complex _Generic _Noreturn _Static_assert "
                        "_Thread_local __auto_type __extension__ __int128 __label__")
        add_keyword(word, word);
    FOR_EACH_WORD(word, "asm attribute const imag inline real restrict signed typeof volatile") {
        add_keyword(fsp_format("__%s", word), word);
        add_keyword(fsp_format("__%s__", word), word);
    }
    add_keyword("__alignof", "_Alignof");
    add_keyword("__alignof__", "_Alignof");
    add_keyword("__complex", "_Complex");
    add_keyword("__complex__", "_Complex");
    add_keyword("__thread", "_Thread_local");
    if (!fsp_dialect.is_iso) {
        add_keyword("asm", "asm");
        add_keyword("typeof", "typeof");
    }
    if (!fsp_dialect.is_c90)
        add_keyword("restrict", "restrict");
    if (!fsp_dialect.is_c90 || !fsp_dialect.is_iso)
        add_keyword("inline", "inline");
    add_keyword("__typeof_unqual", "typeof_unqual");
    add_keyword("__typeof_unqual__", "typeof_unqual");
    if (fsp_dialect.is_c23) {
        add_keyword("alignas", "_Alignas");
        add_keyword("alignof", "_Alignof");
        add_keyword("static_assert", "_Static_assert");
        add_keyword("thread_local", "_Thread_local");
        FOR_EACH_WORD(word, "constexpr typeof typeof_unqual")
            add_keyword(word, word);
    }
    FOR_EACH_WORD(word, "MYTHREAD THREADS relaxed shared strict upc_barrier upc_blocksizeof "
                        "upc_elemsizeof upc_fence upc_forall upc_localsizeof upc_notify upc_wait")
        add_keyword(word, word)->is_upc_keyword = true;
}

const char *fsp_modern_spelling(const struct token *token)
{
    if (token->kind != TOKEN_IDENTIFIER || token->name->symbol)
        return NULL;
    if (fsp_is_among(token->text, "barrier_notify barrier_wait"))
        return fsp_format("upc_%s", token->text + strlen("barrier_"));
    if (fsp_is_among(token->text, "barrier blocksizeof elemsizeof fence forall localsizeof"))
        return fsp_format("upc_%s", token->text);
    return NULL;
}

struct name *fsp_intern(const char *text, size_t length)
{
    static bool has_keywords;
    if (!has_keywords) {
        has_keywords = true;
        add_keywords();
    }
    return find_or_add(text, length);
}
