TESTS += tests/nas/run
check_PROGRAMS += tests/nas/run
tests_nas_run_SOURCES = tests/nas/kernels.c
tests_nas_run_CFLAGS = $(TEST_CFLAGS)
tests_nas_run_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/nas/lossy_sum.c
