/* Finds, reads and writes the files that tests compile. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "upc-tests/runner/upcc.h"

static void free_files(struct criterion_test_params *parameters)
{
    cr_free(parameters->params);
}

struct criterion_test_params files_matching(const char *patterns)
{
    glob_t found;
    if (glob(patterns, GLOB_BRACE, NULL, &found) != 0) {
        fprintf(stderr, "no file matches %s\n", patterns);
        exit(EXIT_FAILURE);
    }
    const size_t count = found.gl_pathc;
    struct test_file *files = cr_malloc(count * sizeof *files);
    for (size_t i = 0; i < count; i++)
        snprintf(files[i].path, sizeof files[i].path, "%s", found.gl_pathv[i]);
    globfree(&found);
    return cr_make_param_array(struct test_file, files, count, free_files);
}

static FILE *open_file(const char *path, const char *mode)
{
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s/%s", *path == '/' ? "" : scratch_dir(), path);
    FILE *file = fopen(whole, mode);
    cr_assert(file, "cannot open %s", whole);
    return file;
}

void write_file(const char *path, const char *text)
{
    FILE *file = open_file(path, "w");
    fputs(text, file);
    cr_assert(fclose(file) == 0);
}

char *read_file(const char *path)
{
    FILE *file = open_file(path, "r");
    char *text = NULL;
    size_t capacity = 0;
    cr_assert(getdelim(&text, &capacity, '\0', file) > 0);
    fclose(file);
    return text;
}
