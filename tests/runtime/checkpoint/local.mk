TESTS += tests/runtime/checkpoint/run tests/runtime/checkpoint/lab
check_PROGRAMS += tests/runtime/checkpoint/run tests/runtime/checkpoint/lab tests/runtime/checkpoint/programs/job
tests_runtime_checkpoint_run_SOURCES = \
	tests/runtime/checkpoint/anywhere.c \
	tests/runtime/checkpoint/commands.c \
	tests/runtime/checkpoint/damage.c \
	tests/runtime/checkpoint/faults.c \
	tests/runtime/checkpoint/formats.c \
	tests/runtime/checkpoint/hands_off.c \
	tests/runtime/checkpoint/identity.c \
	tests/runtime/checkpoint/increments.c \
	tests/runtime/checkpoint/jobs.c tests/runtime/checkpoint/jobs.h \
	tests/runtime/checkpoint/live.c \
	tests/runtime/checkpoint/local.c \
	tests/runtime/checkpoint/progress.c \
	tests/runtime/checkpoint/unlinked.c \
	tests/runtime/checkpoint/resume.c \
	tests/runtime/checkpoint/schedule.c \
	tests/runtime/checkpoint/streams.c \
	tests/runtime/checkpoint/tracer.c tests/runtime/checkpoint/tracer.h \
	tests/runtime/checkpoint/triggers.c
tests_runtime_checkpoint_run_CFLAGS = $(TEST_CFLAGS)
tests_runtime_checkpoint_run_LDADD = $(RUNNER_LIBS)

tests_runtime_checkpoint_lab_SOURCES = \
	tests/runtime/checkpoint/ancestors.c \
	tests/runtime/checkpoint/cluster.c \
	tests/runtime/checkpoint/jobs.c tests/runtime/checkpoint/jobs.h \
	tests/runtime/checkpoint/tracer.c tests/runtime/checkpoint/tracer.h \
	tests/runtime/checkpoint/two_mounts.c
tests_runtime_checkpoint_lab_CFLAGS = $(TEST_CFLAGS)
tests_runtime_checkpoint_lab_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/runtime/checkpoint/in-cluster tests/runtime/checkpoint/kill-a-host tests/runtime/checkpoint/upgrade-on-verbs

TESTS += tests/runtime/checkpoint/nfs/lab
EXTRA_DIST += tests/runtime/checkpoint/nfs/lab

EXTRA_DIST += tests/runtime/checkpoint/programs/late.py
tests_runtime_checkpoint_programs_job_SOURCES = \
	tests/runtime/checkpoint/programs/changes.c \
	tests/runtime/checkpoint/programs/ids.c \
	tests/runtime/checkpoint/programs/job.h \
	tests/runtime/checkpoint/programs/main.c \
	tests/runtime/checkpoint/programs/mappings.c \
	tests/runtime/checkpoint/programs/pages.h \
	tests/runtime/checkpoint/programs/unlinked.c \
	tests/runtime/checkpoint/programs/quiet.c \
	tests/runtime/checkpoint/programs/streams.c \
	tests/runtime/checkpoint/programs/storm.c \
	tests/runtime/checkpoint/programs/triggers.c
tests_runtime_checkpoint_programs_job_CFLAGS = $(TEST_CFLAGS)
tests_runtime_checkpoint_programs_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_runtime_checkpoint_programs_job_LDADD = libfarspan.la
