SIMULATED_UD = $(UD_PROTOCOL) \
	tests/verbs/network.c tests/verbs/network.h \
	tests/verbs/ranks.c tests/verbs/ranks.h

TESTS += tests/verbs/run
check_PROGRAMS += tests/verbs/run
tests_verbs_run_SOURCES = $(SIMULATED_UD) \
	tests/verbs/ud.c \
	tests/verbs/window.c
tests_verbs_run_CFLAGS = $(TEST_CFLAGS)
tests_verbs_run_LDADD = $(RUNNER_LIBS)
