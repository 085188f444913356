/* In rejected/, each line that ends in `// error: PATTERN` or `// warning: PATTERN` is a case. The
 * file must compile with no case in it, and with one must draw that diagnostic on that line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "upc-tests/runner/upcc.h"

static const char *expectation_in(const char *line)
{
    const char *mark = strstr(line, "// ");
    return mark && mark < strchrnul(line, '\n') ? mark + strlen("// ") : NULL;
}

static const char *line_after(const char *line)
{
    return strchr(line, '\n') + 1;
}

/* `chosen` may be null. */
static struct command *compile_with_case(const char *text, const char *chosen)
{
    char *copy = strdup(text);
    for (const char *line = text; *line; line = line_after(line))
        if (line != chosen && expectation_in(line))
            memset(copy + (line - text), ' ', strcspn(line, "\n"));
    write_file("case.upc", copy);
    free(copy);
    return run("upcc -fsyntax-only case.upc");
}

static void check_case(const char *path, const char *text, const char *line, int number)
{
    char severity[16], words[200], pattern[300];
    cr_assert(sscanf(expectation_in(line), "%15[a-z]: %199[^\n]", severity, words) == 2);
    snprintf(pattern, sizeof pattern, "case.upc:%d:([0-9]+:)? %s: [^\n]*(%s)", number, severity,
             words);
    const struct command *upcc = compile_with_case(text, line);
    cr_expect(upcc->status == (strcmp(severity, "error") == 0) && matches(upcc->err, pattern),
              "%s:%d: expected the %s /%s/, but got status %d and:\n%s", path, number, severity,
              words, upcc->status, upcc->err);
}

ParameterizedTestParameters(rejected, each_case_draws_its_diagnostic)
{
    return files_matching(UPC_TESTS "/rejected/*.upc");
}

ParameterizedTest(struct test_file *file, rejected, each_case_draws_its_diagnostic)
{
    char *text = read_file(file->path);
    cr_assert_str_empty(assert_success(compile_with_case(text, NULL))->err);
    int number = 1;
    for (const char *line = text; *line; line = line_after(line), number++)
        if (expectation_in(line))
            check_case(file->path, text, line, number);
    free(text);
}
