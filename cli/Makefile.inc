# profile-hpc is on the path from launch to the program's main, so it needs no GLib. It hands every
# command but those of the launch to profile-hpc-tools.
bin_PROGRAMS = profile-hpc
profile_hpc_SOURCES = cli/check_spec.c cli/collect.c cli/command.c cli/command.h cli/main.c \
	cli/run.c cli/step.c
profile_hpc_LDADD = $(libc_libraries) $(ZSTD_LIBS)

pkglibexec_PROGRAMS += profile-hpc-tools
profile_hpc_tools_SOURCES = cli/command.c cli/command.h cli/config.c cli/diff.c cli/doctor.c \
	cli/events.c cli/export.c cli/finish.c cli/import.c cli/link.c cli/open.c cli/open.h \
	cli/options.c cli/options.h cli/pack.c cli/print.c cli/print.h cli/prof.c cli/report.c \
	cli/roofline.c cli/struct.c cli/tools.c cli/view.c
profile_hpc_tools_LDADD = $(tools_libraries)

if HAVE_MICROHTTPD
pkglibexec_PROGRAMS += profile-hpc-viewer
profile_hpc_viewer_SOURCES = cli/viewer.c cli/open.c
profile_hpc_viewer_LDADD = $(tools_libraries) $(MICROHTTPD_LIBS)
endif
