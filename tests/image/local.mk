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
	tests/image/programs/memory.c \
	tests/image/programs/subject.c tests/image/programs/subject.h
tests_image_subject_CFLAGS = $(TEST_CFLAGS)
tests_image_subject_LDADD = tests/image/libsaver.la
tests_image_subject_LDFLAGS = $(PROGRAM_LINK_FLAGS)
