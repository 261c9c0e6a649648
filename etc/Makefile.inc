libbase_a_SOURCES += common/settings.c common/settings.h common/settings_options.c \
	common/settings_table.c common/settings_table.h common/settings_value.c
profile_hpc_SOURCES += cli/check_spec.c

# The compiler's flags, one to a line, for scripts/lint.
lint-flags: Makefile $(BUILT_SOURCES)
	@printf '%s\n' $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(PMIX_CFLAGS) $(PAPI_CFLAGS) \
		$(UNWIND_CFLAGS) | sed 's|^-I/usr|-isystem/usr|' >$@
CLEANFILES += lint-flags
