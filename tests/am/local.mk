TESTS += tests/am/run
check_PROGRAMS += tests/am/run tests/am/scenarios/job
tests_am_run_SOURCES = tests/am/jobs.c
tests_am_run_CFLAGS = $(TEST_CFLAGS)
tests_am_run_LDADD = $(RUNNER_LIBS)

tests_am_scenarios_job_SOURCES = \
	tests/am/scenarios/awkward.c \
	tests/am/scenarios/job.h \
	tests/am/scenarios/main.c \
	tests/am/scenarios/messages.c \
	tests/am/scenarios/reopening.c \
	tests/am/scenarios/rma.c
tests_am_scenarios_job_CFLAGS = $(TEST_CFLAGS)
tests_am_scenarios_job_LDFLAGS = $(PROGRAM_LINK_FLAGS) -Wl,--wrap=fsp_transports_parse
tests_am_scenarios_job_LDADD = libfsp.la
