TESTS += tests/runtime/collectives/run
check_PROGRAMS += tests/runtime/collectives/run tests/runtime/collectives/programs/runtime/job tests/runtime/collectives/programs/shmem/job
tests_runtime_collectives_run_SOURCES = \
	tests/runtime/collectives/errors.c \
	tests/runtime/collectives/jobs.c \
	tests/runtime/collectives/ranges.c
tests_runtime_collectives_run_CFLAGS = $(TEST_CFLAGS)
tests_runtime_collectives_run_LDADD = $(RUNNER_LIBS)
EXTRA_DIST += tests/runtime/collectives/two-hosts

# What only the other front ends reach.
tests_runtime_collectives_programs_runtime_job_SOURCES = \
	tests/runtime/collectives/programs/runtime/crossings.c \
	tests/runtime/collectives/programs/runtime/groups.c \
	tests/runtime/collectives/programs/runtime/job.h \
	tests/runtime/collectives/programs/runtime/main.c \
	tests/runtime/collectives/programs/runtime/malformed.c \
	tests/runtime/collectives/programs/runtime/moves.c \
	tests/runtime/collectives/programs/runtime/requests.c
tests_runtime_collectives_programs_runtime_job_CFLAGS = $(TEST_CFLAGS)
tests_runtime_collectives_programs_runtime_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_runtime_collectives_programs_runtime_job_LDADD = libfsp.la

tests_runtime_collectives_programs_shmem_job_SOURCES = \
	tests/runtime/collectives/programs/shmem/job.h \
	tests/runtime/collectives/programs/shmem/locks.c \
	tests/runtime/collectives/programs/shmem/main.c \
	tests/runtime/collectives/programs/shmem/memory.c \
	tests/runtime/collectives/programs/shmem/misuse.c \
	tests/runtime/collectives/programs/shmem/movement.c \
	tests/runtime/collectives/programs/shmem/reductions.c \
	tests/runtime/collectives/programs/shmem/teams.c
tests_runtime_collectives_programs_shmem_job_CFLAGS = $(TEST_CFLAGS)
tests_runtime_collectives_programs_shmem_job_LDFLAGS = $(PROGRAM_LINK_FLAGS)
tests_runtime_collectives_programs_shmem_job_LDADD = libfarspan.la
