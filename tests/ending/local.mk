TESTS += tests/ending/run
check_PROGRAMS += tests/ending/run tests/ending/job
tests_ending_run_SOURCES = tests/ending/agents.c tests/ending/ending.c
tests_ending_run_CFLAGS = $(TEST_CFLAGS)
tests_ending_run_LDADD = $(RUNNER_LIBS)

tests_ending_job_SOURCES = tests/ending/job.c
tests_ending_job_CFLAGS = $(TEST_CFLAGS)
# The agents are found beside the library, so it must be the installed one.
tests_ending_job_LDFLAGS = $(PROGRAM_LINK_FLAGS) -Wl,-rpath,$(abs_builddir)/stage/lib
tests_ending_job_LDADD = libfarspan.la
