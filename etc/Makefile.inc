libbase_a_SOURCES += common/settings.c common/settings.h common/settings_options.c \
	common/settings_table.c common/settings_table.h common/settings_value.c
profile_hpc_SOURCES += cli/check_spec.c

# The compiler's flags, one to a line, for scripts/lint.
lint-flags: Makefile $(BUILT_SOURCES)
	@printf '%s\n' $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS) $(PMIX_CFLAGS) $(PAPI_CFLAGS) \
		$(UNWIND_CFLAGS) | sed 's|^-I/usr|-isystem/usr|' >$@
CLEANFILES += lint-flags

FILL_IN = $(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@VERSION[@]|$(VERSION)|g' \
	-e 's|@prefix[@]|$(prefix)|g' -e 's|@bindir[@]|$(bindir)|g' -e 's|@libdir[@]|$(libdir)|g' \
	-e 's|@mandir[@]|$(mandir)|g' -e 's|@sysconfdir[@]|$(sysconfdir)|g' \
	-e "s|@summary[@]|Shows where a parallel program's time goes|g" $< >$@

# Lmod prefers the Lua file, and Environment Modules sees only the Tcl one.
moduledir = $(datadir)/modulefiles/profile-hpc
module_DATA = modulefiles/$(VERSION).lua modulefiles/$(VERSION)
modulefiles/$(VERSION).lua: modulefiles/profile-hpc.lua.in Makefile
	$(FILL_IN)
modulefiles/$(VERSION): modulefiles/profile-hpc.tcl.in Makefile
	$(FILL_IN)

# The line lies where Slurm does not look, so that installing never activates the plugin.
if HAVE_SLURM
pkgdata_DATA = etc/plugstack.conf
endif
etc/plugstack.conf: etc/plugstack.conf.in Makefile
	$(FILL_IN)

CLEANFILES += $(module_DATA) etc/plugstack.conf
EXTRA_DIST += modulefiles/profile-hpc.lua.in modulefiles/profile-hpc.tcl.in etc/plugstack.conf.in
