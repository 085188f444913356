# These join libfsp_la_SOURCES together with the job that they rest on.
AWAITING_THE_JOB = \
	runtime/departure.c runtime/departure.h \
	runtime/heap.c runtime/heap.h \
	runtime/lock.c runtime/lock.h \
	runtime/mail.c runtime/mail.h \
	runtime/ranges.c runtime/ranges.h \
	runtime/team.c runtime/team.h \
	runtime/collectives/all_to_all.c \
	runtime/collectives/barrier.c \
	runtime/collectives/broadcast.c \
	runtime/collectives/collectives.h \
	runtime/collectives/compare.c \
	runtime/collectives/exchange.c runtime/collectives/exchange.h \
	runtime/collectives/gather.c \
	runtime/collectives/operators.c runtime/collectives/operators.h \
	runtime/collectives/reduce.c
