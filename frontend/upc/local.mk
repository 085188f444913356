include_HEADERS += include/farspan_upc_abi.h include/upc.h include/upc_relaxed.h \
	include/upc_strict.h include/upc_types.h include/upc_atomic.h include/upc_castable.h \
	include/upc_collective.h include/upc_io.h include/upc_nb.h include/upc_tick.h \
	include/bupc_collectivev.h include/bupc_extern.h
pkginclude_HEADERS += include/farspan/bupc_aliases.h include/farspan/bupc_extensions.h \
	include/farspan/upc_strips.h

libfarspan_la_SOURCES += \
	frontend/upc/access.c frontend/upc/access.h \
	frontend/upc/allocation.c \
	frontend/upc/atomics.c frontend/upc/atomics.h \
	frontend/upc/barrier.c frontend/upc/barrier.h \
	frontend/upc/berkeley/async.c \
	frontend/upc/berkeley/atomics.c \
	frontend/upc/berkeley/environment.c frontend/upc/berkeley/environment.h \
	frontend/upc/berkeley/extern.c \
	frontend/upc/berkeley/queries.c \
	frontend/upc/berkeley/scattered.c \
	frontend/upc/berkeley/semaphores.c \
	frontend/upc/berkeley/values.c \
	frontend/upc/castable.c frontend/upc/castable.h \
	frontend/upc/copies.c \
	frontend/upc/heap.c frontend/upc/heap.h \
	frontend/upc/initializers.c frontend/upc/initializers.h \
	frontend/upc/io/file.c frontend/upc/io/file.h \
	frontend/upc/io/transfer.c \
	frontend/upc/locks.c \
	frontend/upc/loops/cache.c frontend/upc/loops/cache.h \
	frontend/upc/loops/plan.c frontend/upc/loops/plan.h \
	frontend/upc/loops/slice.c frontend/upc/loops/slice.h \
	frontend/upc/loops/spread.c frontend/upc/loops/spread.h \
	frontend/upc/loops/strips.c \
	frontend/upc/nonblocking.c frontend/upc/nonblocking.h \
	frontend/upc/pointer.c frontend/upc/pointer.h \
	frontend/upc/program.c \
	frontend/upc/reductions.c \
	frontend/upc/relocalization.c \
	frontend/upc/ticks.c
