EXTRA_DIST += undo/public

UNDO_RECORDER = \
	undo/copy.c \
	undo/copy.h \
	undo/format.c \
	undo/format.h \
	undo/log/apart.c \
	undo/log/apart.h \
	undo/log/log.c \
	undo/log/log.h \
	undo/log/state.c \
	undo/log/state.h \
	undo/log/table.c \
	undo/log/table.h \
	undo/process/children.c \
	undo/process/children.h \
	undo/process/recorder.c \
	undo/process/recorder.h \
	undo/record/changes.c \
	undo/record/changes.h \
	undo/record/exclusions.c \
	undo/record/exclusions.h \
	undo/record/files.c \
	undo/record/files.h \
	undo/record/mappings.c \
	undo/record/mappings.h \
	undo/record/name_locks.c \
	undo/record/name_locks.h \
	undo/record/names.c \
	undo/record/siblings.c \
	undo/record/siblings.h \
	undo/record/stdio.c \
	undo/record/stdio.h \
	undo/record/writes.c \
	undo/record/writes.h \
	undo/wrappers/descriptors.c \
	undo/wrappers/ipc.c \
	undo/wrappers/names.c \
	undo/wrappers/open.c \
	undo/wrappers/open.h \
	undo/wrappers/spawn.c \
	undo/wrappers/spawn_actions.c \
	undo/wrappers/spawn_actions.h \
	undo/wrappers/write.c

libfsp_la_SOURCES += $(UNDO_RECORDER) \
	undo/epochs.c \
	undo/epochs.h \
	undo/process/record.c \
	undo/record.h \
	undo/replay.h \
	undo/replay/apply.c \
	undo/replay/apply.h \
	undo/replay/contents.c \
	undo/replay/history.c \
	undo/replay/history.h \
	undo/replay/names.c \
	undo/replay/ownership.c \
	undo/replay/ownership.h \
	undo/replay/plan.c \
	undo/replay/plan.h \
	undo/replay/planner.c \
	undo/replay/planner.h \
	undo/replay/preview.c \
	undo/replay/preview.h \
	undo/replay/replay.c \
	undo/replay/tree.c \
	undo/replay/tree.h \
	undo/wrappers/syscall.c

# What a rank's children preload. It is found beside the restorer.
preloaddir = $(restorerexecdir)
preload_LTLIBRARIES = undo/farspan-undo.la
undo_farspan_undo_la_SOURCES = undo/process/preload.c
undo_farspan_undo_la_LIBADD = \
	$(patsubst %.c,%.lo,$(filter %.c,$(UNDO_RECORDER))) \
	base/critical.lo base/elf/tables.lo base/log.lo base/status.lo base/sync.lo \
	image/process/virtual_ids.lo base/os/allocation.lo base/os/io.lo base/os/listing.lo \
	base/paths/shared_fs.lo image/files/loans.lo image/tracking/cuts.lo \
	image/tracking/watches.lo image/wrappers/lookups.lo image/wrappers/pids.lo \
	image/wrappers/proc_path.lo image/linking/real.lo \
	image/wrappers/expected_call.lo image/linking/stand_ins.lo base/os/compat.lo \
	$(VECTORS_OBJECTS) \
	$(ISAL_LIBS)
undo_farspan_undo_la_DEPENDENCIES = libfsp.la
undo_farspan_undo_la_LDFLAGS = $(MODULE_LINK_FLAGS) -Wl,-z,now \
	$(WRAPPERS_IN_PRELOAD)
