# What an install has besides code: manual pages, bash completion and the CMake package.
dist_man_MANS = packaging/man/farspan.1 packaging/man/farspan.3 packaging/man/oshcc.1
if !CROSS_COMPILING
nodist_man_MANS = packaging/man/oshrun.1 packaging/man/upcc.1
CLEANFILES += $(nodist_man_MANS)
endif

# A command's options stand once, in its --help. A cross build cannot ask for that.
FILL_IN_OPTIONS = $(AWK) -f $(srcdir)/packaging/man/options.awk - $< >$@.new && mv $@.new $@

packaging/man/oshrun.1: packaging/man/oshrun.1.in packaging/man/options.awk cli/farspan
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cli/farspan run --help | $(FILL_IN_OPTIONS)

packaging/man/upcc.1: packaging/man/upcc.1.in packaging/man/options.awk upcc/upcc
	$(AM_V_GEN)$(MKDIR_P) $(@D) && upcc/upcc --help | $(FILL_IN_OPTIONS)

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = packaging/completion/farspan

cmakedir = $(libdir)/cmake/Farspan
nodist_cmake_DATA = packaging/FarspanConfig.cmake packaging/FarspanConfigVersion.cmake
CLEANFILES += $(nodist_cmake_DATA)

from_cmakedir = $(shell realpath -sm --relative-to='$(cmakedir)' '$(1)')

packaging/%.cmake: packaging/%.cmake.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|%VERSION%|$(PACKAGE_VERSION)|' \
		-e 's|%BINDIR%|$(call from_cmakedir,$(bindir))|' \
		-e 's|%INCLUDEDIR%|$(call from_cmakedir,$(includedir))|' $< >$@

# Each is NAME:TARGET.
MANUAL_LINKS = man1/upcrun.1:oshrun.1 man1/oshc++.1:oshcc.1 man1/oshfort.1:oshcc.1 \
	man1/gasnetrun_ibv.1:oshrun.1 man1/gasnetrun_smp.1:oshrun.1 man1/amudprun.1:oshrun.1 \
	man3/farspan_checkpoint.3:farspan.3 man3/farspan_transport.3:farspan.3 \
	man3/farspan_version.3:farspan.3
DATA_LINKS = $(addprefix $(mandir)/,$(MANUAL_LINKS)) \
	$(completiondir)/oshrun:farspan $(completiondir)/upcrun:farspan

install-data-hook:
	for link in $(DATA_LINKS); do ln -sf "$${link##*:}" "$(DESTDIR)$${link%:*}" || exit; done

UNINSTALL_HOOKS += uninstall-data-links
.PHONY: uninstall-data-links
uninstall-data-links:
	for link in $(DATA_LINKS); do rm -f "$(DESTDIR)$${link%:*}"; done

EXTRA_DIST += \
	packaging/FarspanConfig.cmake.in packaging/FarspanConfigVersion.cmake.in \
	packaging/conda/recipe.yaml \
	packaging/man/options.awk packaging/man/oshrun.1.in packaging/man/upcc.1.in \
	.ci .clang-format .clang-tidy ci debian docs frontend/exported.txt tests/.clang-tidy \
	bench/nas/.clang-tidy
