SIMULATED_UD = $(UD_PROTOCOL) \
	tests/verbs/network.c tests/verbs/network.h \
	tests/verbs/ranks.c tests/verbs/ranks.h

TESTS += tests/verbs/run
check_PROGRAMS += tests/verbs/run
tests_verbs_run_SOURCES = $(SIMULATED_UD) \
	tests/verbs/module.c \
	tests/verbs/ud.c \
	tests/verbs/window.c
tests_verbs_run_CFLAGS = $(TEST_CFLAGS)
tests_verbs_run_LDADD = $(RUNNER_LIBS)

TESTS += tests/verbs/lab
check_PROGRAMS += tests/verbs/job
tests_verbs_job_CFLAGS = $(TEST_CFLAGS)
tests_verbs_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_verbs_job_LDADD = libfarspan.la
check_PROGRAMS += tests/verbs/footprint
tests_verbs_footprint_CFLAGS = $(TEST_CFLAGS)
tests_verbs_footprint_LDADD = libfsp.la
EXTRA_DIST += tests/verbs/lab tests/verbs/guest tests/verbs/rdma-cases.sh
