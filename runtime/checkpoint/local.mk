EXTRA_DIST += runtime/checkpoint/formats

helperexec_PROGRAMS += runtime/checkpoint/store/keeper runtime/checkpoint/store/timekeeper
runtime_checkpoint_store_keeper_SOURCES = runtime/checkpoint/store/keeper.c
runtime_checkpoint_store_keeper_LDADD = libfsp.la
runtime_checkpoint_store_timekeeper_SOURCES = runtime/checkpoint/store/timekeeper.c
runtime_checkpoint_store_timekeeper_LDADD = libfsp.la

libfsp_la_SOURCES += \
	runtime/own_descriptors.c runtime/own_descriptors.h \
	runtime/checkpoint/checkpoint.c runtime/checkpoint/checkpoint.h \
	runtime/checkpoint/commit.c \
	runtime/checkpoint/commit.h \
	runtime/checkpoint/copy_ahead.c runtime/checkpoint/copy_ahead.h \
	runtime/checkpoint/culprit.c runtime/checkpoint/culprit.h \
	runtime/checkpoint/footprint.c runtime/checkpoint/footprint.h \
	runtime/checkpoint/precheck.c runtime/checkpoint/precheck.h \
	runtime/checkpoint/recording.c runtime/checkpoint/recording.h \
	runtime/checkpoint/room.c runtime/checkpoint/room.h \
	runtime/checkpoint/schedule.c runtime/checkpoint/schedule.h \
	runtime/checkpoint/setup.c runtime/checkpoint/setup.h \
	runtime/checkpoint/take.c runtime/checkpoint/take.h \
	runtime/checkpoint/termination.c runtime/checkpoint/termination.h \
	runtime/checkpoint/local/copies.c runtime/checkpoint/local/copies.h \
	runtime/checkpoint/local/depot.c runtime/checkpoint/local/depot.h \
	runtime/checkpoint/local/gather.c runtime/checkpoint/local/gather.h \
	runtime/checkpoint/local/partners.c runtime/checkpoint/local/partners.h \
	runtime/checkpoint/restart/course.c runtime/checkpoint/restart/course.h \
	runtime/checkpoint/restart/peer_ids.c runtime/checkpoint/restart/peer_ids.h \
	runtime/checkpoint/restart/peer_mappings.c runtime/checkpoint/restart/peer_mappings.h \
	runtime/checkpoint/restart/rejoin.c runtime/checkpoint/restart/rejoin.h \
	runtime/checkpoint/restart/restart.c runtime/checkpoint/restart/restart.h \
	runtime/checkpoint/restart/resume.c runtime/checkpoint/restart/resume.h \
	runtime/checkpoint/restart/rollback.c runtime/checkpoint/restart/rollback.h \
	runtime/checkpoint/restart/shared_files.c runtime/checkpoint/restart/shared_files.h \
	runtime/checkpoint/store/claim.c runtime/checkpoint/store/claim.h \
	runtime/checkpoint/store/control.c runtime/checkpoint/store/control.h \
	runtime/checkpoint/store/folder.c runtime/checkpoint/store/folder.h \
	runtime/checkpoint/store/helper.c runtime/checkpoint/store/helper.h \
	runtime/checkpoint/store/last_job.c runtime/checkpoint/store/last_job.h \
	runtime/checkpoint/store/identity.c runtime/checkpoint/store/identity.h \
	runtime/checkpoint/store/lease.c runtime/checkpoint/store/lease.h \
	runtime/checkpoint/store/lock_file.c runtime/checkpoint/store/lock_file.h \
	runtime/checkpoint/store/manifest.c runtime/checkpoint/store/manifest.h \
	runtime/checkpoint/store/owner.c runtime/checkpoint/store/owner.h \
	runtime/checkpoint/store/pruning.c runtime/checkpoint/store/pruning.h \
	runtime/checkpoint/store/store.c runtime/checkpoint/store/store.h \
	runtime/checkpoint/streams/input.c runtime/checkpoint/streams/input.h \
	runtime/checkpoint/streams/position.c runtime/checkpoint/streams/position.h \
	runtime/checkpoint/streams/relay.c runtime/checkpoint/streams/relay.h \
	runtime/checkpoint/streams/unsent.c runtime/checkpoint/streams/unsent.h
