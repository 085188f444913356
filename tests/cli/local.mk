TESTS += tests/cli/run
check_PROGRAMS += tests/cli/run
tests_cli_run_SOURCES = \
	tests/cli/binding.c \
	tests/cli/hosts.c \
	tests/cli/launch.c \
	tests/cli/lines.c \
	tests/cli/nodes.c \
	tests/cli/options.c \
	tests/cli/output.c \
	tests/cli/pmi.c \
	tests/cli/script.c tests/cli/script.h \
	tests/cli/teardown.c \
	tests/cli/terminal.c \
	tests/cli/wrappers.c
tests_cli_run_CFLAGS = $(TEST_CFLAGS)
tests_cli_run_LDADD = cli/libcli.la $(RUNNER_LIBS)
