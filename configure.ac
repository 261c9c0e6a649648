AC_INIT([profile-hpc], [0.2.0])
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

PKG_CHECK_MODULES([ZSTD], [libzstd libxxhash])
PKG_CHECK_MODULES([DWARF], [libdw]) dnl The collector takes the constants in dwarf.h, and links nothing.
PKG_CHECK_MODULES([TOOLS], [glib-2.0 >= 2.56 gio-2.0 jansson libarchive libelf libdw libdeflate])
AC_DEFINE([GLIB_VERSION_MIN_REQUIRED], [GLIB_VERSION_2_56], [What GLib deprecated later is still used.])
REQUIRE_LIBRARY([IBERTY], [iberty], [libiberty/demangle.h demangle.h], [cplus_demangle])
REQUIRE_LIBRARY([ZYDIS], [Zydis], [Zydis/Zydis.h], [ZydisDecoderDecodeFull])

OPTIONAL_PART([slurm], [SLURM], [the Slurm plugin], [FIND_SLURM],
              [; --with-slurm=PREFIX names another Slurm than that of the srun on PATH])
OPTIONAL_PART([pmix], [PMIX], [reduction across nodes],
              [PKG_CHECK_MODULES([PMIX], [pmix], [found=yes], [:])])
OPTIONAL_PART([papi], [PAPI], [PAPI events],
              [PKG_CHECK_MODULES([PAPI], [papi],
                 [AC_CHECK_HEADER([perfmon/pfmlib_perf_event.h], [found=yes])], [:])])
OPTIONAL_PART([libmicrohttpd], [MICROHTTPD], [the view command],
              [PKG_CHECK_MODULES([MICROHTTPD], [libmicrohttpd], [found=yes], [:])])
OPTIONAL_PART([otf2], [OTF2], [export for Vampir],
              [PKG_CHECK_MODULES([OTF2], [otf2 >= 3.0], [found=yes], [:])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
AC_MSG_NOTICE([profile-hpc will be installed in $prefix${slurm_release:+, for Slurm $slurm_release}. Left out:${left_out:- nothing}])
