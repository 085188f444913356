libfsp_la_SOURCES += \
	conduit/conduit.h \
	conduit/common/greeting.c conduit/common/greeting.h \
	conduit/common/host_name.c conduit/common/host_name.h \
	conduit/common/interfaces.c \
	conduit/common/ip.c conduit/common/ip.h \
	conduit/common/proof.c conduit/common/proof.h

libfsp_la_SOURCES += \
	conduit/shm/neighbours.c conduit/shm/neighbours.h \
	conduit/shm/queue.c conduit/shm/queue.h \
	conduit/shm/shm.c conduit/shm/shm.h
