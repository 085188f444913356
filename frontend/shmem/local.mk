include_HEADERS += include/shmem.h include/shmemx.h include/pshmem.h
pkginclude_HEADERS = include/farspan/shmem_generics.h include/farspan/shmem_overloads.h \
	include/farspan/shmem_routines.h include/farspan/shmem_types.h
mppincludedir = $(includedir)/mpp
mppinclude_HEADERS = include/mpp/shmem.h include/mpp/shmemx.h include/mpp/pshmem.h

libfarspan_la_SOURCES += \
	frontend/shmem/context.h \
	frontend/shmem/routine.h \
	frontend/shmem/state.h

# These join libfarspan_la_SOURCES together with the job that they rest on.
SHMEM_AWAITING_THE_JOB = \
	frontend/shmem/collectives.c \
	frontend/shmem/locks.c \
	frontend/shmem/memory.c \
	frontend/shmem/reductions.c \
	frontend/shmem/team.h \
	frontend/shmem/teams.c
