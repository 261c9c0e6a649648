fill_in = $(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|@VERSION[@]|$(VERSION)|g' \
	-e 's|@prefix[@]|$(prefix)|g' -e 's|@bindir[@]|$(bindir)|g' -e 's|@exec_prefix[@]|$(exec_prefix)|g' \
	-e 's|@mandir[@]|$(mandir)|g' -e 's|@sysconfdir[@]|$(sysconfdir)|g' \
	-e "s|@summary[@]|Shows where a parallel program's time goes|g" $<

# Lmod prefers the Lua file, and Environment Modules sees only the Tcl one.
moduledir = $(datadir)/modulefiles/profile-hpc
module_DATA = modulefiles/$(VERSION).lua modulefiles/$(VERSION)
modulefiles/$(VERSION).lua: modulefiles/profile-hpc.lua.in Makefile
	$(fill_in) >$@
modulefiles/$(VERSION): modulefiles/profile-hpc.tcl.in Makefile
	$(fill_in) >$@

man_MANS = etc/man/profile-hpc.1 etc/man/profile-hpc.conf.5
if HAVE_SLURM
man_MANS += etc/man/profile-hpc-plugin.8
# The line lies where Slurm does not look, so that installing never activates the plugin.
pkgdata_DATA = etc/plugstack.conf
endif
etc/plugstack.conf: etc/plugstack.conf.in Makefile
	$(fill_in) >$@
$(man_MANS): %: %.in etc/man/expand Makefile profile-hpc profile-hpc-tools
	$(fill_in) | $(srcdir)/etc/man/expand >$@.tmp && mv $@.tmp $@

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = etc/completion/profile-hpc

CLEANFILES += $(module_DATA) $(man_MANS) etc/plugstack.conf
EXTRA_DIST += modulefiles/profile-hpc.lua.in modulefiles/profile-hpc.tcl.in etc/plugstack.conf.in \
	etc/man/profile-hpc.1.in etc/man/profile-hpc.conf.5.in etc/man/profile-hpc-plugin.8.in \
	etc/man/expand etc/debian etc/profile-hpc.spec etc/spack
