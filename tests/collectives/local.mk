TESTS += tests/collectives/run
check_PROGRAMS += tests/collectives/run tests/collectives/runtime/job tests/collectives/shmem/job
tests_collectives_run_SOURCES = \
	tests/collectives/errors.c \
	tests/collectives/jobs.c \
	tests/collectives/ranges.c
tests_collectives_run_CFLAGS = $(TEST_CFLAGS)
tests_collectives_run_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/collectives/two-hosts

# What only the other front ends reach.
tests_collectives_runtime_job_SOURCES = \
	tests/collectives/runtime/groups.c \
	tests/collectives/runtime/job.h \
	tests/collectives/runtime/main.c \
	tests/collectives/runtime/moves.c \
	tests/collectives/runtime/requests.c
tests_collectives_runtime_job_CFLAGS = $(TEST_CFLAGS)
tests_collectives_runtime_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_collectives_runtime_job_LDADD = libfsp.la

tests_collectives_shmem_job_SOURCES = \
	tests/collectives/shmem/job.h \
	tests/collectives/shmem/locks.c \
	tests/collectives/shmem/main.c \
	tests/collectives/shmem/memory.c \
	tests/collectives/shmem/misuse.c \
	tests/collectives/shmem/movement.c \
	tests/collectives/shmem/reductions.c \
	tests/collectives/shmem/teams.c
tests_collectives_shmem_job_CFLAGS = $(TEST_CFLAGS)
tests_collectives_shmem_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_collectives_shmem_job_LDADD = libfarspan.la
