libfsp_la_SOURCES += \
	am/transports.c am/transports.h
