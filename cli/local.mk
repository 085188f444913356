bin_PROGRAMS += cli/farspan
cli_farspan_SOURCES = \
	cli/checkpoint.c \
	cli/commands.h \
	cli/compile.c \
	cli/folder_options.c cli/folder_options.h \
	cli/foreign_options.c cli/foreign_options.h \
	cli/gasnetrun.c cli/gasnetrun.h \
	cli/info.c \
	cli/inspect.c \
	cli/main.c \
	cli/migrate.c \
	cli/options.c cli/options.h \
	cli/run.c \
	cli/status.c \
	cli/upc_job.c cli/upc_job.h
cli_farspan_CPPFLAGS = $(AM_CPPFLAGS) -DLINK_FLAGS='"$(SANITIZE) $(FIND_DEPENDENCIES)"' \
	-DSTATIC_LIBRARIES='"-pthread $(WRAPPERS_IN_PROGRAM) $(libfsp_la_LIBADD)"'
cli_farspan_LDADD = launcher/liblauncher.la libfsp.la $(HWLOC_LIBS)
# It holds the list of wrappers, which configure makes.
cli/farspan-compile.$(OBJEXT): config.status

CLI_LINKS = oshrun upcrun gasnetrun_ibv gasnetrun_smp amudprun oshcc oshc++ oshfort
INSTALL_HOOKS += install-cli-links
UNINSTALL_HOOKS += uninstall-cli-links
.PHONY: install-cli-links uninstall-cli-links

install-cli-links:
	cd "$(DESTDIR)$(bindir)" && for link in $(CLI_LINKS); do \
		rm -f $$link && $(LN_S) farspan $$link || exit; done

uninstall-cli-links:
	for link in $(CLI_LINKS); do rm -f "$(DESTDIR)$(bindir)/$$link"; done

# The list of wrappers is compiled in.
$(cli_farspan_OBJECTS): $(CONFIG_STATUS_DEPENDENCIES)

EXTRA_DIST += cli/public

include cli/selftest/local.mk
