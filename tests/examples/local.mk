TESTS += tests/examples/run
check_PROGRAMS += tests/examples/run
tests_examples_run_SOURCES = tests/examples/examples.c
tests_examples_run_CFLAGS = $(TEST_CFLAGS)
tests_examples_run_LDADD = $(RUNNER_LIBS)
