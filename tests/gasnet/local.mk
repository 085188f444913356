TESTS += tests/gasnet/run
check_PROGRAMS += tests/gasnet/run tests/gasnet/job/job
tests_gasnet_run_SOURCES = \
	tests/gasnet/building.c \
	tests/gasnet/jobs.c
tests_gasnet_run_CFLAGS = $(TEST_CFLAGS)
tests_gasnet_run_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/gasnet/client/Makefile tests/gasnet/client/ring.c tests/gasnet/rdma-cases.sh

tests_gasnet_job_job_SOURCES = \
	tests/gasnet/job/atomics.c \
	tests/gasnet/job/endings.c \
	tests/gasnet/job/job.h \
	tests/gasnet/job/main.c \
	tests/gasnet/job/messages.c \
	tests/gasnet/job/misuse.c \
	tests/gasnet/job/rma.c \
	tests/gasnet/job/teams.c \
	tests/gasnet/job/tools.c
tests_gasnet_job_job_CFLAGS = $(TEST_CFLAGS)
tests_gasnet_job_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_gasnet_job_job_LDADD = libfarspan.la
