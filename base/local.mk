include base/arch/local.mk

libfsp_la_SOURCES += \
	base/assert.h \
	base/clock.h \
	base/compiler.h \
	base/critical.c base/critical.h \
	base/extents.c base/extents.h \
	base/log.c base/log.h \
	base/memory.c base/memory.h \
	base/race_detector.h \
	base/settings.c base/settings.def base/settings.h \
	base/status.c base/status.h \
	base/sync.c base/sync.h \
	base/tree.h \
	base/usage.c base/usage.h \
	base/elf/call_site.c base/elf/call_site.h \
	base/elf/section.c base/elf/section.h \
	base/elf/tables.c base/elf/tables.h \
	base/host/guest.c base/host/guest.h \
	base/host/host_name.c base/host/host_name.h \
	base/host/resources.c base/host/resources.h \
	base/ipc/local_service.c base/ipc/local_service.h \
	base/ipc/local_socket.c base/ipc/local_socket.h \
	base/ipc/memfd.c base/ipc/memfd.h \
	base/os/allocation.c base/os/allocation.h \
	base/os/compat.c base/os/compat.h \
	base/os/detach.h \
	base/os/flush.c base/os/flush.h \
	base/os/io.c base/os/io.h \
	base/os/listing.c base/os/listing.h \
	base/os/membarrier.h \
	base/os/pages.c base/os/pages.h \
	base/os/pid.h \
	base/os/remote_fence.c base/os/remote_fence.h \
	base/os/stack.c base/os/stack.h \
	base/os/stream_mark.h \
	base/paths/install.c base/paths/install.h \
	base/paths/path_map.c base/paths/path_map.h \
	base/paths/shared_fs.c base/paths/shared_fs.h \
	base/symbolizer/symbolize.c base/symbolizer/symbolize.h \
	base/text/format.h \
	base/text/json.c base/text/json.h \
	base/text/progress_bar.c base/text/progress_bar.h \
	base/text/quoting.c base/text/quoting.h \
	base/text/spelling.c base/text/spelling.h \
	base/text/units.c base/text/units.h \
	base/text/utf8.c base/text/utf8.h

# The layout that base/paths/install.c follows.
helperexecdir = $(bindir)/../libexec/farspan
HELPER_DIR := $(shell realpath -sm '$(helperexecdir)')
AM_CPPFLAGS += -DCONFIGURED_BINDIR='"$(bindir)"' -DCONFIGURED_INCLUDEDIR='"$(includedir)"' \
	-DCONFIGURED_LIBDIR='"$(libdir)"' -DCONFIGURED_MODULE_DIR='"$(moduledir)"' \
	-DCONFIGURED_HELPER_DIR='"$(HELPER_DIR)"'

# GCC's run-time library demangles C++ names, and is there without a C++ compiler.
helperexec_PROGRAMS = base/symbolizer/symbolizer
base_symbolizer_symbolizer_SOURCES = base/symbolizer/main.c
base_symbolizer_symbolizer_CPPFLAGS = $(AM_CPPFLAGS) $(LIBDW_CFLAGS)
base_symbolizer_symbolizer_LDADD = $(LIBDW_LIBS) -l:libstdc++.so.6
