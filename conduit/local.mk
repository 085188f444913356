libfsp_la_SOURCES += \
	conduit/conduit.h \
	conduit/common/proof.c conduit/common/proof.h

libfsp_la_SOURCES += \
	conduit/shm/neighbours.c conduit/shm/neighbours.h \
	conduit/shm/queue.c conduit/shm/queue.h \
	conduit/shm/shm.c conduit/shm/shm.h
