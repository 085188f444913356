/* What the runner's files share. */
#pragma once

#include <criterion/criterion.h>
#include <criterion/parameterized.h>

#include "tests/support/command.h"

#define UPC_TESTS SOURCE_DIR "/upc-tests"

#define UPCC "upcc -I'" SOURCE_DIR "' -I'" UPC_TESTS "'"

struct test_file {
    char path[512];
};

/* One parameter for each file that matches any of the patterns, which `{a,b}` separates. */
struct criterion_test_params files_matching(const char *patterns);

/* To and from scratch_dir(), unless the path is absolute. */
void write_file(const char *path, const char *text);
char *read_file(const char *path);
