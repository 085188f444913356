include_HEADERS += include/farspan_upc_abi.h include/upc.h include/upc_relaxed.h \
	include/upc_strict.h include/upc_types.h

libfarspan_la_SOURCES += \
	frontend/upc/access.c frontend/upc/access.h \
	frontend/upc/allocation.c \
	frontend/upc/barrier.c frontend/upc/barrier.h \
	frontend/upc/copies.c \
	frontend/upc/heap.c frontend/upc/heap.h \
	frontend/upc/initializers.c frontend/upc/initializers.h \
	frontend/upc/locks.c \
	frontend/upc/pointer.c frontend/upc/pointer.h \
	frontend/upc/program.c
