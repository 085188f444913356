# The UPC conformance suite. The runner finds the programs by their folders.
TESTS += upc-tests/run
check_PROGRAMS += upc-tests/run
upc_tests_run_SOURCES = \
	upc-tests/runner/driver.c \
	upc-tests/runner/files.c upc-tests/runner/upcc.h \
	upc-tests/runner/fuzz.c \
	upc-tests/runner/habits.c \
	upc-tests/runner/jobs.c \
	upc-tests/runner/programs.c \
	upc-tests/runner/random.c \
	upc-tests/runner/rejected.c \
	upc-tests/runner/strips.c
upc_tests_run_CFLAGS = $(TEST_CFLAGS)
upc_tests_run_LDADD = upcc/libtranslator.la $(RUNNER_LIBS)

EXTRA_DIST += upc-tests/check.h upc-tests/language upc-tests/library upc-tests/rejected \
	upc-tests/scenarios

# The labs' guests are too slow to compile.
UPC_LAB_NAMES = language/5.1.2.3-memory-model library/7.2.4-locks library/optional-nb
check_DATA += upc-lab-programs
upc-lab-programs: stage
	@$(MKDIR_P) upc-tests/for-labs && for name in $(UPC_LAB_NAMES); do \
		stage/bin/upcc -I$(srcdir)/upc-tests $(srcdir)/upc-tests/$$name.upc \
			-o upc-tests/for-labs/$${name#*/} || exit; done
CLEANFILES += upc-tests/for-labs/*
EXTRA_DIST += upc-tests/rdma-cases.sh
