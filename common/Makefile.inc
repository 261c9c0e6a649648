libbase_a_SOURCES += common/bytes.c common/bytes.h common/failure.c common/failure.h \
	common/arena.c common/arena.h common/clock.h common/counter.h common/events.c common/events.h \
	common/events_probe.c common/events_shield.c common/layout.h common/measurement.h \
	common/install.c common/install.h common/preload_list.h common/text.c common/text.h
libtools_a_SOURCES += common/error.c common/error.h common/scope.h
profile_hpc_SOURCES += cli/main.c cli/command.c cli/command.h
profile_hpc_tools_SOURCES += cli/tools.c cli/command.c cli/command.h cli/options.c cli/options.h
