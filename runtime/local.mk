EXTRA_DIST += runtime/public

libfsp_la_SOURCES += \
	runtime/fork.c runtime/fork.h \
	runtime/job.c runtime/job.h \
	runtime/lock.c runtime/lock.h \
	runtime/opening.c runtime/opening.h \
	runtime/services.h \
	runtime/state.c runtime/state.h \
	runtime/bootstrap/bootstrap.c runtime/bootstrap/bootstrap.h \
	runtime/bootstrap/connection.c runtime/bootstrap/connection.h \
	runtime/bootstrap/launchers.c runtime/bootstrap/launchers.h \
	runtime/bootstrap/mpi.c runtime/bootstrap/mpi.h \
	runtime/bootstrap/mpi_library.c runtime/bootstrap/mpi_library.h \
	runtime/bootstrap/pmi_client.c runtime/bootstrap/pmi_client.h \
	runtime/collectives/all_to_all.c \
	runtime/collectives/barrier.c \
	runtime/collectives/blocks.c runtime/collectives/blocks.h \
	runtime/collectives/broadcast.c \
	runtime/collectives/chain.h \
	runtime/collectives/collectives.h \
	runtime/collectives/compare.c \
	runtime/collectives/steps/exchange.c runtime/collectives/steps/exchange.h \
	runtime/collectives/steps/flags.c runtime/collectives/steps/flags.h \
	runtime/collectives/folding.c runtime/collectives/folding.h \
	runtime/collectives/gather.c \
	runtime/collectives/groups.c runtime/collectives/groups.h \
	runtime/collectives/halving.c runtime/collectives/halving.h \
	runtime/collectives/operators.c runtime/collectives/operators.h \
	runtime/collectives/reduce.c \
	runtime/collectives/request.c runtime/collectives/request.h \
	runtime/collectives/scan.c \
	runtime/collectives/steps/schedule.c runtime/collectives/steps/schedule.h \
	runtime/collectives/split.c \
	runtime/collectives/steps/tagged.c runtime/collectives/steps/tagged.h \
	runtime/collectives/team.c runtime/collectives/team.h \
	runtime/control/abort.c runtime/control/abort.h \
	runtime/control/collective_exit.c runtime/control/collective_exit.h \
	runtime/control/coordinator.c runtime/control/coordinator.h \
	runtime/control/finalize_notice.c runtime/control/finalize_notice.h \
	runtime/control/migration.c runtime/control/migration.h \
	runtime/control/migration_request.h \
	runtime/control/vote.c runtime/control/vote.h \
	runtime/memory/heap.c runtime/memory/heap.h \
	runtime/memory/heap_fork.c runtime/memory/heap_fork.h \
	runtime/memory/heap_segment.c runtime/memory/heap_segment.h \
	runtime/memory/ranges.c runtime/memory/ranges.h \
	runtime/memory/sharing.c runtime/memory/sharing.h \
	runtime/memory/snapshot.c runtime/memory/snapshot.h \
	runtime/memory/statics.c runtime/memory/statics.h \
	runtime/memory/symmetric.c runtime/memory/symmetric.h \
	runtime/topology/census.c runtime/topology/census.h \
	runtime/topology/hosts.c runtime/topology/hosts.h \
	runtime/topology/survey.c runtime/topology/survey.h \
	runtime/topology/topology.c runtime/topology/topology.h

include runtime/checkpoint/local.mk
include runtime/profile/local.mk
