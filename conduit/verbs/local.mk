libfsp_la_SOURCES += conduit/verbs/verbs.c conduit/verbs/verbs.h
