# The folders here mirror the source. Each is an area, with a Criterion runner (run), a runner for
# what needs root or much time (lab) or both, and in programs/ what these run as jobs.
TEST_CFLAGS = -std=gnu11 -pthread $(DEBUG_FORMAT) -Wall -Wextra $(FALSE_WARNINGS) $(WERROR) \
	$(SANITIZE) $(CRITERION_CFLAGS) \
	-DBUILD_DIR='"$(abs_builddir)"' -DSOURCE_DIR='"$(abs_srcdir)"' \
	-DSANITIZER_FLAGS='"$(SANITIZE)"'
RUNNER_LIBS = tests/support/arena.o tests/libsupport.la libfsp.la $(CRITERION_LIBS)
PROGRAM_LINK_FLAGS = -pthread -no-install

# Jobs run from an install, as users' do.
.PHONY: stage upc-lab-programs
stage: all-am
	@$(MAKE) -s install prefix=$(abs_builddir)/stage >/dev/null

clean-local:
	rm -rf stage tests/runtime/checkpoint/old-builds

if HAVE_CRITERION
check_LTLIBRARIES = tests/libsupport.la
tests_libsupport_la_SOURCES = tests/support/command.c tests/support/command.h \
	tests/support/leftovers.c tests/support/leftovers.h \
	tests/support/port.c tests/support/port.h \
	tests/support/repeat.h \
	tests/support/scenario.h \
	tests/support/script.c tests/support/script.h
tests_libsupport_la_CFLAGS = $(TEST_CFLAGS)

EXTRA_DIST += tests/support/arena.c tests/support/static_isal.c
CLEANFILES += tests/support/$(DEPDIR)/arena.Po
check_DATA = stage

include tests/aarch64/local.mk
include tests/am/local.mk
include tests/base/local.mk
include tests/bench/local.mk
include tests/bench/nas/local.mk
include tests/ci/local.mk
include tests/cli/local.mk
include tests/conduit/local.mk
include tests/conduit/iwarp/local.mk
include tests/conduit/verbs/local.mk
include tests/conduit/xen/local.mk
include tests/examples/local.mk
include tests/frontend/gasnet/local.mk
include tests/frontend/shmem/local.mk
include tests/fuzz/local.mk
include tests/image/local.mk
include tests/launcher/local.mk
include tests/launcher/clusters/local.mk
include tests/ordering/local.mk
include tests/packaging/local.mk
include tests/runtime/checkpoint/local.mk
include tests/runtime/collectives/local.mk
include tests/runtime/control/local.mk
include tests/runtime/profile/local.mk
include tests/systems/local.mk
include tests/undo/local.mk
include upc-tests/local.mk
endif
