AC_PREREQ([2.69])
AC_INIT([Farspan], [0.1.0], [], [farspan])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AS
AM_PROG_AR
AC_PROG_LN_S
LT_INIT([pic-only])

AS_CASE([$host], [x86_64-*linux* | aarch64-*linux*], [],
        [AC_MSG_ERROR([Farspan runs only on Linux for x86-64 or aarch64, and this is $host])])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])
AM_CONDITIONAL([HOST_AARCH64], [test "$host_cpu" = aarch64])
AM_CONDITIONAL([HOST_X86_64], [test "$host_cpu" = x86_64])

dnl Before glibc 2.34, these have libraries of their own.
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([timer_delete], [rt])
AC_SEARCH_LIBS([openpty], [util])
AC_CHECK_FUNC([_Fork], [is_new_libc=yes], [is_new_libc=no])

dnl Each dependency names its packages for apt, dnf and conda.
FSP_REQUIRE_PKG_CONFIG([pkg-config], [pkgconf-pkg-config], [pkg-config])
FSP_REQUIRE_GLIBC([2], [28])
FSP_REQUIRE([HWLOC], [hwloc >= 2.1], [libhwloc-dev], [hwloc-devel], [libhwloc libxml2-devel])
FSP_REQUIRE([ISAL], [libisal], [libisal-dev], [isa-l-devel], [isa-l])
FSP_REQUIRE([LIBDW], [libdw], [libdw-dev], [elfutils-devel], [elfutils liblzma-devel zlib])
FSP_REQUIRE([SODIUM], [libsodium], [libsodium-dev], [libsodium-devel], [libsodium])
FSP_REQUIRE([XXHASH], [libxxhash >= 0.8], [libxxhash-dev], [xxhash-devel], [xxhash])
FSP_REQUIRE([ZSTD], [libzstd >= 1.4], [libzstd-dev], [libzstd-devel], [zstd])

dnl libibverbs 1.11 is that of rdma-core 32.
FSP_OPTIONAL([verbs], [the rc and ud transports], [VERBS], [libibverbs >= 1.11 librdmacm],
             [rdma/rdma_cma.h], [libibverbs-dev librdmacm-dev], [rdma-core-devel], [rdma-core])
AS_IF([test $have_verbs = 1],
      [module_transports="$module_transports rc ud"
       FSP_WITH_FLAGS([VERBS],
                      [AC_CHECK_DECLS([ibv_is_fork_initialized], [], [],
                                      [#include <infiniband/verbs.h>])])])

FSP_FIND_PMIX
FSP_OPTIONAL([pmix], [support for PMIx launchers], [PMIX], [pmix >= 2.2], [pmix.h],
             [libpmix-dev], [pmix-devel], [])
AS_IF([test $have_pmix = 1], [other_protocols=" PMIx"])

FSP_OPTIONAL([xen], [the xen transport], [XEN], [xengnttab xenevtchn xenstore], [xenstore.h],
             [libxen-dev], [xen-devel], [])
AS_IF([test $have_xen = 1], [module_transports="$module_transports xen"])

FSP_REPORT_MISSING

PKG_CHECK_MODULES([CRITERION], [criterion], [have_criterion=yes], [have_criterion=no])
AM_CONDITIONAL([HAVE_CRITERION], [test "$have_criterion" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])],
              [], [enable_werror=no])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([assertions],
              [AS_HELP_STRING([--enable-assertions], [check the rules of the code, at some cost])],
              [], [enable_assertions=no])
AS_IF([test "$enable_assertions" = yes], [AC_SUBST([ASSERTIONS], [-DFSP_ASSERTIONS=1])])

dnl Before version 11, gcc warns of conversions and initialisers that are sound.
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if __GNUC__ < 11 && !defined __clang__
#error
#endif]])], [],
                  [AC_SUBST([FALSE_WARNINGS],
                            ["-Wno-conversion -Wno-sign-conversion -Wno-missing-field-initializers"])])

dnl Valgrind 3.19 gives up on a program or library that has clang's DWARF 5.
AS_IF([$CC -fdebug-default-version=4 -E - </dev/null >/dev/null 2>&1],
      [AC_SUBST([DEBUG_FORMAT], [-fdebug-default-version=4])])

AC_ARG_WITH([sanitizer],
            [AS_HELP_STRING([--with-sanitizer=LIST], [build with -fsanitize=LIST])],
            [], [with_sanitizer=no])
AS_IF([test "$with_sanitizer" != no],
      [AC_SUBST([SANITIZE],
                ["-fsanitize=$with_sanitizer -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

dnl A sanitizer has its own wrappers, and rules checkpoints out.
wrappers_in() {
    (cd "$srcdir/image/wrappers" && sed -n 's/^WRAPPER(\(.*\))$/\1/p' "$@")
}
AS_IF([test "$with_sanitizer" = no],
      [for name in $(wrappers_in wrappers.def files.def pids.def); do
           WRAPPERS_IN_LIBRARY="${WRAPPERS_IN_LIBRARY:--Wl},--defsym=$name=__wrap_$name"
           WRAPPERS_IN_PROGRAM="${WRAPPERS_IN_PROGRAM:--Wl},--wrap=$name"
           dnl Only a strong reference brings a function into a static program, and that must not
           dnl be one that this glibc lacks. Those have stand-ins.
           AS_CASE([$is_new_libc:$name],
                   [*:__*xstat* | *:__xmknod* | no:_Fork | no:close_range | no:closefrom], [],
                   [no:gettid | no:tgkill | no:pthread_*_clock* | no:pthread_clock* | no:sem_clock*], [],
                   [WRAPPERS_IN_PROGRAM="$WRAPPERS_IN_PROGRAM,--undefined=$name"])
       done
       WRAPPERS_IN_PROGRAM="$WRAPPERS_IN_PROGRAM,--wrap=__aio_sigqueue"
       WRAPPERS_IN_PROGRAM="$WRAPPERS_IN_PROGRAM,--undefined=__x86_get_cpuid_feature_leaf"
       for name in $(wrappers_in files.def pids.def); do
           WRAPPERS_IN_PRELOAD="${WRAPPERS_IN_PRELOAD:--Wl},--defsym=$name=__wrap_$name"
       done])
AC_SUBST([WRAPPERS_IN_PRELOAD])
AC_SUBST([WRAPPERS_IN_LIBRARY])
AC_SUBST([WRAPPERS_IN_PROGRAM])

AC_CONFIG_FILES([Makefile farspan.pc])
AC_OUTPUT

cat <<SUMMARY

Farspan $PACKAGE_VERSION
  prefix              $prefix
  compiler            $CC $CFLAGS
  libraries           shared: $enable_shared, static: $enable_static
  transports          shm iwarp$module_transports
  launcher protocols  PMI-1$other_protocols
  tests (Criterion)   $have_criterion
  assertions          $enable_assertions
  sanitizer           $with_sanitizer$fsp_left_out
SUMMARY
