TESTS += tests/am/run
check_PROGRAMS += tests/am/run tests/am/programs/job
tests_am_run_SOURCES = tests/am/attendance.c tests/am/copy.c tests/am/jobs.c
tests_am_run_CFLAGS = $(TEST_CFLAGS)
tests_am_run_LDADD = $(RUNNER_LIBS)

TESTS += tests/am/lab
check_PROGRAMS += tests/am/lab
tests_am_lab_CFLAGS = $(TEST_CFLAGS)
tests_am_lab_LDADD = $(RUNNER_LIBS)

tests_am_programs_job_SOURCES = \
	tests/am/programs/awkward.c \
	tests/am/programs/crowd.c \
	tests/am/programs/job.h \
	tests/am/programs/main.c \
	tests/am/programs/messages.c \
	tests/am/programs/pages.c \
	tests/am/programs/progress.c \
	tests/am/programs/reopening.c \
	tests/am/programs/rma.c \
	tests/am/programs/series.c
tests_am_programs_job_CFLAGS = $(TEST_CFLAGS)
tests_am_programs_job_LDFLAGS = $(PROGRAM_LINK_FLAGS) -Wl,--wrap=fsp_transports_parse
tests_am_programs_job_LDADD = libfsp.la
