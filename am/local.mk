libfsp_la_SOURCES += \
	am/am.c am/am.h \
	am/assembly.c am/assembly.h \
	am/atomic.c am/atomic.h \
	am/client.c am/client.h \
	am/conduits.c am/conduits.h \
	am/context.c am/context.h \
	am/contexts.h \
	am/copy.h \
	am/direct.h \
	am/format.h \
	am/gate.c am/gate.h \
	am/inquiry.c am/inquiry.h am/inquiry_wire.h \
	am/lane.c am/lane.h \
	am/link.c am/link.h \
	am/lists.c am/lists.h \
	am/message.h \
	am/meter.c am/meter.h \
	am/pack.h \
	am/progress.c am/progress.h \
	am/receive.c am/receive.h \
	am/regions.c am/regions.h \
	am/rma.c am/rma.h \
	am/route.c am/route.h \
	am/service.c am/service.h \
	am/staging.c \
	am/staging.h \
	am/strided.c \
	am/tickets.c am/tickets.h \
	am/traffic.c am/traffic.h \
	am/transfer.c am/transfer.h \
	am/transports.c am/transports.h \
	am/wait.c am/wait.h
