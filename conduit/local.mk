EXTRA_DIST += conduit/public

libfsp_la_SOURCES += \
	conduit/conduit.h \
	conduit/common/greeting.c conduit/common/greeting.h \
	conduit/common/interfaces.c \
	conduit/common/ip.c conduit/common/ip.h \
	conduit/common/liveness.h \
	conduit/common/mark.h \
	conduit/common/packet.h \
	conduit/common/proof.c conduit/common/proof.h

libfsp_la_SOURCES += \
	conduit/shm/neighbours.c conduit/shm/neighbours.h \
	conduit/shm/queue.c conduit/shm/queue.h \
	conduit/shm/shm.c conduit/shm/shm.h

libfsp_la_SOURCES += \
	conduit/module/module.h \
	conduit/module/loader.c conduit/module/loader.h

# A module lists IN_EVERY_MODULE among its own, and is linked with MODULE_LINK_FLAGS.
moduledir = $(libdir)/farspan
module_LTLIBRARIES =
IN_EVERY_MODULE = base/memory.c base/os/io.c base/settings.c base/text/spelling.c base/text/units.c \
	conduit/module/entry.c
MODULE_LINK_FLAGS = $(AM_LDFLAGS) -module -avoid-version -shared

include conduit/verbs/local.mk
include conduit/xen/local.mk

libfsp_la_SOURCES += \
	conduit/iwarp/connection.c \
	conduit/iwarp/dial.c \
	conduit/iwarp/endpoint.h \
	conduit/iwarp/health.c conduit/iwarp/health.h \
	conduit/iwarp/inbound.c \
	conduit/iwarp/iwarp.c conduit/iwarp/iwarp.h \
	conduit/iwarp/listener.c \
	conduit/iwarp/mpa.c conduit/iwarp/mpa.h \
	conduit/iwarp/outbound.c \
	conduit/iwarp/rdmap.h \
	conduit/iwarp/stream.c conduit/iwarp/stream.h \
	conduit/iwarp/wire.h
