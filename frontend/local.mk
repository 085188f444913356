libfarspan_la_SOURCES += frontend/farspan.c

include frontend/shmem/local.mk
include frontend/upc/local.mk
include frontend/gasnet/local.mk
