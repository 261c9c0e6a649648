AC_INIT([profile-hpc], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
: ${AR_FLAGS=cr} ${ARFLAGS=cr}
AC_SUBST([ARFLAGS])
AM_PROG_AR
LT_INIT([disable-static])
AC_OPENMP
PKG_PROG_PKG_CONFIG

# REQUIRE_LIBRARY(PREFIX, LIBRARY, HEADER, FUNCTION): for libraries without a pkg-config file.
AC_DEFUN([REQUIRE_LIBRARY], [
  AC_CHECK_HEADER([$3], [], [AC_MSG_ERROR([$3 is missing: install the development files of lib$2])])
  AC_CHECK_LIB([$2], [$4], [AC_SUBST([$1_LIBS], [-l$2])], [AC_MSG_ERROR([lib$2 is missing])])])

PKG_CHECK_MODULES([ZSTD], [libzstd libxxhash])
PKG_CHECK_MODULES([UNWIND], [libunwind-generic])
PKG_CHECK_MODULES([TOOLS], [glib-2.0 >= 2.56 gio-2.0 jansson libarchive libelf libdw libdeflate])
AC_DEFINE([GLIB_VERSION_MIN_REQUIRED], [GLIB_VERSION_2_56], [What GLib deprecated later is still used.])
REQUIRE_LIBRARY([IBERTY], [iberty], [libiberty/demangle.h], [cplus_demangle])
REQUIRE_LIBRARY([ZYDIS], [Zydis], [Zydis/Zydis.h], [ZydisDecoderDecodeFull])

# OPTIONAL_PART(name, NAME, WHAT IT GIVES, CHECK THAT SETS found=yes)
AC_DEFUN([OPTIONAL_PART], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $3])])
  found=no
  AS_IF([test "$with_$1" != no], [$4])
  AS_IF([test $found = yes], [AC_DEFINE([HAVE_$2], [1], [Build $3.])],
        [test "$with_$1" = yes], [AC_MSG_ERROR([--with-$1 was given, but $1 was not found])],
        [left_out="$left_out
  $3 (needs $1)"])
  AM_CONDITIONAL([HAVE_$2], [test $found = yes])])

OPTIONAL_PART([slurm], [SLURM], [the Slurm plugin], [AC_CHECK_HEADER([slurm/spank.h], [found=yes])])
OPTIONAL_PART([pmix], [PMIX], [reduction across nodes],
              [PKG_CHECK_MODULES([PMIX], [pmix], [found=yes], [:])])
OPTIONAL_PART([papi], [PAPI], [PAPI events],
              [PKG_CHECK_MODULES([PAPI], [papi],
                 [AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h], [found=yes])], [:])])

m4_sinclude([m4/view.m4])
m4_sinclude([m4/exchange.m4])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([profile-hpc will be installed in $prefix. Left out:${left_out:- nothing}])
