TESTS += tests/cli/run
check_PROGRAMS += tests/cli/run
tests_cli_run_SOURCES = tests/cli/links.c tests/cli/options.c tests/cli/selftest.c tests/cli/status.c \
	tests/cli/wrappers.c cli/selftest/links.c
tests_cli_run_CFLAGS = $(TEST_CFLAGS)
tests_cli_run_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/cli/programs/circle.c \
	tests/cli/programs/slow_stack.c \
	tests/cli/programs/stuck.c
