TESTS += tests/bench/run
check_PROGRAMS += tests/bench/run
tests_bench_run_SOURCES = tests/bench/compare.c tests/bench/programs.c
tests_bench_run_CFLAGS = $(TEST_CFLAGS)
tests_bench_run_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/bench/verdicts.py
