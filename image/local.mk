EXTRA_DIST += image/public

libfsp_la_SOURCES += \
	image/image.h \
	image/capture/area.c image/capture/area.h \
	image/capture/capture.c image/capture/capture.h \
	image/capture/chains.c image/capture/chains.h \
	image/capture/common.c image/capture/common.h \
	image/capture/digest.h \
	image/capture/ledger.c image/capture/ledger.h \
	image/capture/mappings.c image/capture/mappings.h \
	image/capture/rounds.c image/capture/rounds.h \
	image/capture/segments.c image/capture/segments.h \
	image/capture/session.c image/capture/session.h \
	image/capture/stamps.c image/capture/stamps.h \
	image/files/files.c image/files/files.h \
	image/files/inherited.c image/files/inherited.h \
	image/files/loans.c image/files/loans.h \
	image/files/locks.c image/files/locks.h \
	image/files/outputs.c image/files/outputs.h \
	image/files/rollback.c image/files/rollback.h \
	image/files/script.c image/files/script.h \
	image/files/unlinked.c image/files/unlinked.h \
	image/format/description.h \
	image/format/fingerprint.c image/format/fingerprint.h \
	image/format/format.h \
	image/format/inspect.c \
	image/format/load.c image/format/load.h \
	image/format/reader.c image/format/reader.h \
	image/format/table.c image/format/table.h \
	image/format/trim.c \
	image/format/writer.c image/format/writer.h \
	image/linking/interpose.c image/linking/interpose.h \
	image/linking/real.c image/linking/real.h \
	image/linking/stand_ins.c image/linking/stand_ins.h \
	image/objects/epoll.c \
	image/objects/objects.c image/objects/objects.h \
	image/objects/proc_files.c \
	image/objects/services.c image/objects/services.h \
	image/objects/signalfd.c \
	image/objects/socket_pairs.c \
	image/objects/sockets.c image/objects/sockets.h \
	image/objects/timerfd.c \
	image/process/clocks.c image/process/clocks.h \
	image/process/guards.c image/process/guards.h \
	image/process/own_limits.c image/process/own_limits.h \
	image/process/pending.c image/process/pending.h \
	image/process/process.c image/process/process.h \
	image/process/signals.c image/process/signals.h \
	image/process/sigterm.c image/process/sigterm.h \
	image/process/timers.c image/process/timers.h \
	image/process/usage.c image/process/usage.h \
	image/process/virtual_ids.c image/process/virtual_ids.h \
	image/restore/fitness.c image/restore/fitness.h \
	image/restore/fitness_version_1.c image/restore/fitness_version_1.h \
	image/restore/restore.c \
	image/save/advice.h \
	image/save/audit.c image/save/audit.h \
	image/save/changes.c image/save/changes.h \
	image/save/contents.c image/save/contents.h \
	image/save/leftovers.c image/save/leftovers.h \
	image/save/notes.c image/save/notes.h \
	image/save/regions.c image/save/regions.h \
	image/save/save.c image/save/save.h \
	image/save/survey.c image/save/survey.h \
	image/threads/first_argument.c image/threads/first_argument.h \
	image/threads/interrupted.c image/threads/interrupted.h \
	image/threads/libc_insides.c image/threads/libc_insides.h \
	image/threads/thread_ids.c image/threads/thread_ids.h \
	image/threads/threads.c image/threads/threads.h \
	image/tracking/board.c image/tracking/board.h \
	image/tracking/cuts.c image/tracking/cuts.h \
	image/tracking/splits.c image/tracking/splits.h \
	image/tracking/tracker.c image/tracking/tracker.h \
	image/tracking/watches.c image/tracking/watches.h \
	image/wrappers/advice.c \
	image/wrappers/credentials.c \
	image/wrappers/expected_call.c image/wrappers/expected_call.h \
	image/wrappers/files.def \
	image/wrappers/fork.c image/wrappers/fork.h \
	image/wrappers/ids.c image/wrappers/ids.h \
	image/wrappers/lookups.c \
	image/wrappers/pids.c image/wrappers/pids.def \
	image/wrappers/proc_path.c image/wrappers/proc_path.h \
	image/wrappers/sigterm.c \
	image/wrappers/syscall.c image/wrappers/syscall.h \
	image/wrappers/threads.c \
	image/wrappers/time.c \
	image/wrappers/waits.c \
	image/wrappers/wrappers.def
CONFIG_STATUS_DEPENDENCIES = $(srcdir)/image/wrappers/wrappers.def \
	$(srcdir)/image/wrappers/pids.def \
	$(srcdir)/image/wrappers/files.def

restorerexecdir = $(helperexecdir)
restorerexec_PROGRAMS = image/restorer/restorer
image_restorer_restorer_SOURCES = \
	image/restorer/descriptors.c \
	image/restorer/files.c \
	image/restorer/handover.c \
	image/restorer/inlet.c \
	image/restorer/main.c \
	image/restorer/memory.c \
	image/restorer/restorer.h
image_restorer_restorer_LDADD = libfsp.la

# A restored rank finds the modules from its executable's folder, as the commands do from bindir. So
# the file itself lies as deep as they do, and a link leads to it.
INSTALL_HOOKS += install-restorer-link
UNINSTALL_HOOKS += uninstall-restorer-link
.PHONY: install-restorer-link uninstall-restorer-link

install-restorer-link:
	cd '$(DESTDIR)$(restorerexecdir)' && mv -f restorer ../farspan-restorer && \
		$(LN_S) ../farspan-restorer restorer

uninstall-restorer-link:
	rm -f '$(DESTDIR)$(bindir)/../libexec/farspan-restorer'
