libfsp_la_SOURCES += \
	conduit/conduit.h \
	conduit/common/proof.c conduit/common/proof.h
