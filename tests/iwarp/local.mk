TESTS += tests/iwarp/run
check_PROGRAMS += tests/iwarp/run
tests_iwarp_run_SOURCES = \
	tests/iwarp/addresses.c \
	tests/iwarp/connections.c \
	tests/iwarp/frames.c tests/iwarp/frames.h \
	tests/iwarp/jobs.c \
	tests/iwarp/mpa.c \
	tests/iwarp/rdmap.c \
	tests/iwarp/streams.c
tests_iwarp_run_CFLAGS = $(TEST_CFLAGS)
tests_iwarp_run_LDADD = $(RUNNER_LIBS)

check_PROGRAMS += tests/iwarp/job
tests_iwarp_job_CFLAGS = $(TEST_CFLAGS)
tests_iwarp_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_iwarp_job_LDADD = libfarspan.la

check_PROGRAMS += tests/iwarp/rping
tests_iwarp_rping_CFLAGS = $(TEST_CFLAGS)
tests_iwarp_rping_LDADD = libfsp.la

check_PROGRAMS += tests/iwarp/speed
tests_iwarp_speed_CFLAGS = $(TEST_CFLAGS)
tests_iwarp_speed_LDADD = libfsp.la

TESTS += tests/iwarp/lab
check_PROGRAMS += tests/iwarp/lab
tests_iwarp_lab_CFLAGS = $(TEST_CFLAGS)
tests_iwarp_lab_LDADD = $(RUNNER_LIBS)

EXTRA_DIST += tests/iwarp/network.sh tests/iwarp/rdma-cases.sh
