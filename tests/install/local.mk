TESTS += tests/install/lab
check_PROGRAMS += tests/install/lab
tests_install_lab_SOURCES = tests/install/completion.c tests/install/install.c
tests_install_lab_CFLAGS = $(TEST_CFLAGS)
tests_install_lab_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/install/project
