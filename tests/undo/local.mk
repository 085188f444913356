TESTS += tests/undo/run
check_PROGRAMS += tests/undo/run tests/undo/programs/job/job
tests_undo_run_SOURCES = \
	tests/runtime/checkpoint/jobs.c tests/runtime/checkpoint/jobs.h \
	tests/undo/kills.c \
	tests/undo/kinds.c \
	tests/undo/others.c \
	tests/undo/storage.c \
	tests/undo/trials.c tests/undo/trials.h
tests_undo_run_CFLAGS = $(TEST_CFLAGS)
tests_undo_run_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += $(wildcard $(srcdir)/tests/undo/programs/*.*)

tests_undo_programs_job_job_SOURCES = \
	tests/undo/programs/job/children.c \
	tests/undo/programs/job/contents.c \
	tests/undo/programs/job/job.h \
	tests/undo/programs/job/main.c \
	tests/undo/programs/job/mix.c \
	tests/undo/programs/job/names.c \
	tests/undo/programs/job/steps.c tests/undo/programs/job/steps.h \
	tests/undo/programs/job/streams.c
tests_undo_programs_job_job_CFLAGS = $(TEST_CFLAGS)
tests_undo_programs_job_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_undo_programs_job_job_LDADD = libfarspan.la
