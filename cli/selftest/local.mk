cli_farspan_SOURCES += \
	cli/selftest/checks.h \
	cli/selftest/folder.c \
	cli/selftest/limits.c \
	cli/selftest/link.h \
	cli/selftest/links.c cli/selftest/links.h \
	cli/selftest/report.c cli/selftest/report.h \
	cli/selftest/scratch.c cli/selftest/scratch.h \
	cli/selftest/selftest.c \
	cli/selftest/transports.c \
	cli/selftest/trial.c cli/selftest/trial.h

# It links the shared library, as users' programs do.
helperexec_PROGRAMS += cli/selftest/probe/probe
cli_selftest_probe_probe_SOURCES = \
	cli/selftest/probe/data.c cli/selftest/probe/data.h \
	cli/selftest/probe/main.c \
	cli/selftest/probe/wire.c cli/selftest/probe/wire.h
cli_selftest_probe_probe_LDADD = libfarspan.la
