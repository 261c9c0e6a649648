noinst_LIBRARIES += common/settings/libsettings.a
common_settings_libsettings_a_SOURCES = common/settings/settings.c common/settings/settings.h \
	common/settings/settings_file.c common/settings/settings_options.c \
	common/settings/settings_table.c common/settings/settings_table.h \
	common/settings/settings_value.c
