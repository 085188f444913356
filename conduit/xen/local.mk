libfsp_la_SOURCES += conduit/xen/xen.c conduit/xen/xen.h

# All of the module that knows nothing of Xen. The tests drive it on any host.
XEN_PROTOCOL = \
	conduit/xen/ring.c conduit/xen/ring.h \
	conduit/xen/sizing.c conduit/xen/sizing.h

if HAVE_XEN
module_LTLIBRARIES += conduit/xen/farspan-xen.la
conduit_xen_farspan_xen_la_SOURCES = $(IN_EVERY_MODULE) $(XEN_PROTOCOL) \
	conduit/common/proof.c \
	conduit/xen/channel.c conduit/xen/channel.h \
	conduit/xen/directory.c conduit/xen/directory.h \
	conduit/xen/module.c
conduit_xen_farspan_xen_la_CFLAGS = $(AM_CFLAGS) $(XEN_CFLAGS)
conduit_xen_farspan_xen_la_LDFLAGS = $(MODULE_LINK_FLAGS)
conduit_xen_farspan_xen_la_LIBADD = $(XEN_LIBS) $(SODIUM_LIBS)
endif
