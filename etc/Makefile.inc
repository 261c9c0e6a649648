libbase_a_SOURCES += common/settings.c common/settings.h common/settings_options.c \
	common/settings_table.c common/settings_table.h common/settings_value.c
profile_hpc_SOURCES += cli/check_spec.c
