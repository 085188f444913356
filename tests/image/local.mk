TESTS += tests/image/run tests/image/lab
check_PROGRAMS += tests/image/run
tests_image_run_SOURCES = \
	tests/image/files.c \
	tests/image/objects.c \
	tests/image/process.c \
	tests/image/runner.c tests/image/runner.h \
	tests/image/storage.c
tests_image_run_CFLAGS = $(TEST_CFLAGS) \
	-DSTATIC_FLAGS='"$(WRAPPERS_IN_PROGRAM) $(XXHASH_LIBS) $(ZSTD_LIBS) $(LIBS)"'
tests_image_run_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/image/programs/late.py
EXTRA_DIST += tests/image/programs/event_loop.py tests/image/programs/host.py
EXTRA_DIST += tests/image/lab tests/image/programs/language.cc tests/image/programs/language.f90 \
	tests/image/programs/plugin.c tests/image/programs/reduction.c

check_LTLIBRARIES += tests/image/libsaver.la
tests_image_libsaver_la_SOURCES = tests/image/programs/saver.c tests/image/programs/saver.h
tests_image_libsaver_la_CFLAGS = $(TEST_CFLAGS)
tests_image_libsaver_la_LIBADD = libfsp.la
tests_image_libsaver_la_LDFLAGS = -rpath /nowhere -avoid-version -Wl,-z,now $(WRAPPERS_IN_LIBRARY)

check_PROGRAMS += tests/image/tool tests/image/subject
tests_image_tool_SOURCES = tests/image/programs/tool.c
tests_image_tool_CFLAGS = $(TEST_CFLAGS)
tests_image_tool_LDADD = libfsp.la

tests_image_subject_SOURCES = \
	tests/image/programs/expiries.c \
	tests/image/programs/files.c \
	tests/image/programs/identity.c \
	tests/image/programs/mappings.c \
	tests/image/programs/memory.c \
	tests/image/programs/objects.c \
	tests/image/programs/services.c \
	tests/image/programs/subject.c tests/image/programs/subject.h \
	tests/image/programs/threads.c \
	tests/image/programs/time.c \
	tests/image/programs/vectors.c
tests_image_subject_CFLAGS = $(TEST_CFLAGS)
tests_image_subject_LDADD = tests/image/libsaver.la
tests_image_subject_LDFLAGS = $(PROGRAM_LINK_FLAGS)
