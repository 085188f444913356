SIMULATED_UD = $(UD_PROTOCOL) \
	tests/verbs/network.c tests/verbs/network.h \
	tests/verbs/ranks.c tests/verbs/ranks.h

TESTS += tests/verbs/run
check_PROGRAMS += tests/verbs/run
tests_verbs_run_SOURCES = $(SIMULATED_UD) \
	conduit/verbs/nearness.c \
	tests/verbs/module.c \
	tests/verbs/nearness.c \
	tests/verbs/ud.c \
	tests/verbs/window.c
tests_verbs_run_CFLAGS = $(TEST_CFLAGS)
tests_verbs_run_LDADD = $(RUNNER_LIBS) $(HWLOC_LIBS)

TESTS += tests/verbs/lab
check_PROGRAMS += tests/verbs/job
tests_verbs_job_CFLAGS = $(TEST_CFLAGS)
tests_verbs_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_verbs_job_LDADD = libfarspan.la
NEIGHBOURS = tests/verbs/neighbours.c tests/verbs/neighbours.h
check_PROGRAMS += tests/verbs/footprint tests/verbs/stuck
tests_verbs_stuck_SOURCES = tests/verbs/stuck.c $(NEIGHBOURS)
tests_verbs_stuck_CFLAGS = $(TEST_CFLAGS)
tests_verbs_stuck_LDADD = libfsp.la
tests_verbs_footprint_SOURCES = tests/verbs/footprint.c $(NEIGHBOURS)
tests_verbs_footprint_CFLAGS = $(TEST_CFLAGS)
tests_verbs_footprint_LDADD = libfsp.la
EXTRA_DIST += tests/verbs/lab tests/verbs/guest tests/verbs/rdma-cases.sh
