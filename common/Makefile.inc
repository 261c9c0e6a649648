libbase_a_SOURCES += common/program_file.c common/program_file.h
libbase_a_SOURCES += common/bytes.c common/bytes.h common/error.c common/error.h \
	common/arena.c common/arena.h common/clock.h common/counter.h common/events.c common/events.h \
	common/events_probe.c common/events_shield.c common/layout.h common/measurement.h \
	common/install.c common/install.h common/preload_list.h common/text.c common/text.h
libbase_a_SOURCES += common/message.c common/message.h
libbase_a_SOURCES += common/slurm_environment.c common/slurm_environment.h
libtools_a_SOURCES += common/blocks.c common/blocks.h common/error_glib.c common/error_glib.h \
	common/scope.h
profile_hpc_SOURCES += cli/main.c cli/command.c cli/command.h
profile_hpc_tools_SOURCES += cli/tools.c cli/command.c cli/command.h cli/options.c cli/options.h

libbase_a_SOURCES += common/settings.c common/settings.h common/settings_file.c \
	common/settings_options.c common/settings_table.c common/settings_table.h \
	common/settings_value.c
profile_hpc_SOURCES += cli/check_spec.c
profile_hpc_tools_SOURCES += cli/config.c cli/doctor.c pipeline/supervisor/system.c

check_PROGRAMS += tests/unit/arena tests/unit/error tests/unit/settings
TESTS += tests/unit/arena tests/unit/error tests/unit/settings
