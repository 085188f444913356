EXTRA_DIST += am/public

libfsp_la_SOURCES += \
	am/atomic.h \
	am/context.h \
	am/copy.h \
	am/dialogue.h \
	am/direct.h \
	am/gate.h \
	am/huge_pages.c am/huge_pages.h \
	am/job.h \
	am/lists.h \
	am/message.h \
	am/open.c am/open.h \
	am/placement.h \
	am/rma.h \
	am/self.c am/self.h \
	am/transports.h \
	am/wait.h \
	am/messages/assembly.c am/messages/assembly.h \
	am/messages/arrival.h am/messages/client.c \
	am/messages/client_handlers.c am/messages/client_handlers.h \
	am/messages/inbox.c am/messages/inbox.h \
	am/messages/service.c \
	am/messages/service_handlers.c am/messages/service_handlers.h \
	am/messages/staging.c am/messages/staging.h \
	am/messages/types.h \
	am/progress/gate.c \
	am/progress/progress.c am/progress/progress.h \
	am/progress/wait.c \
	am/rma/atomic.c \
	am/rma/connect.c \
	am/rma/context.c \
	am/rma/lists.c \
	am/rma/rma.c \
	am/rma/series.h \
	am/rma/store.c am/rma/store.h \
	am/rma/strided.c \
	am/rma/transfer.c am/rma/transfer.h \
	am/stats/awaited.h \
	am/stats/counters.c am/stats/counters.h \
	am/stats/query.c am/stats/query.h \
	am/stats/query_format.h \
	am/stats/totals.c am/stats/totals.h \
	am/wire/attendance.h \
	am/wire/batch.h \
	am/routes/conduits.c am/routes/conduits.h \
	am/wire/contexts.c am/wire/contexts.h \
	am/wire/dispatch.c am/wire/dispatch.h \
	am/wire/flush.c am/wire/flush.h \
	am/wire/format.h \
	am/wire/held.c am/wire/held.h \
	am/wire/link.c am/wire/link.h \
	am/wire/notices.c am/wire/notices.h \
	am/wire/pending_gets.c am/wire/pending_gets.h \
	am/routes/placement.c \
	am/wire/remote_keys.c am/wire/remote_keys.h \
	am/routes/route.c am/routes/route.h \
	am/wire/send_queue.c am/wire/send_queue.h \
	am/routes/transports.c \
	am/wire/wire.c am/wire/wire.h
