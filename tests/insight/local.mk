TESTS += tests/insight/run
check_PROGRAMS += tests/insight/run
tests_insight_run_SOURCES = tests/insight/debuggers.c tests/insight/profile.c tests/insight/status.c
tests_insight_run_CFLAGS = $(TEST_CFLAGS)
tests_insight_run_LDADD = $(RUNNER_LIBS)

EXTRA_DIST += \
	tests/insight/programs/client.c \
	tests/insight/programs/faulty.c \
	tests/insight/programs/measured.c \
	tests/insight/programs/stuck.c \
	tests/insight/programs/sum.upc
