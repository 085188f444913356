TESTS += tests/xen/run tests/xen/lab
check_PROGRAMS += tests/xen/run tests/xen/job
tests_xen_run_SOURCES = tests/xen/host.c tests/xen/rings.c $(XEN_PROTOCOL)
tests_xen_run_CFLAGS = $(TEST_CFLAGS)
tests_xen_run_LDADD = $(RUNNER_LIBS)

tests_xen_job_CFLAGS = $(TEST_CFLAGS)
tests_xen_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_xen_job_LDADD = libfarspan.la

EXTRA_DIST += tests/xen/dom0 tests/xen/guest tests/xen/lab tests/xen/no-devices
