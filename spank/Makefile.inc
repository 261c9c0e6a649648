if HAVE_SLURM
spankdir = $(exec_prefix)/lib/slurm
spank_LTLIBRARIES = spank/profile-hpc.la
spank_profile_hpc_la_SOURCES = spank/child.c spank/plugin.c spank/plugin.h \
	spank/submit.c spank/task.c common/launch/helper_environment.c common/launch/preload.c
spank_profile_hpc_la_CPPFLAGS = $(SLURM_CFLAGS) $(AM_CPPFLAGS)
spank_profile_hpc_la_LDFLAGS = $(AM_LDFLAGS) -module -avoid-version \
	-export-symbols-regex '^(slurm_spank_|(spank_)?plugin_)'
spank_profile_hpc_la_LIBADD = -ldl
endif
