# What is installed beside the programs, and what the tarball holds beside their sources.

noinst_PROGRAMS = packaging/write_options
man1_MANS = mpiexec.1
noinst_DATA = packaging/mpiexec.bash
CLEANFILES += $(man1_MANS) $(noinst_DATA) bin/mpirun $(renamed_in_build)

completiondir = $(datadir)/bash-completion/completions
modulefiledir = $(datadir)/modulefiles/volley

fill_in_options = packaging/write_options $(1) >$@.options && sed \
    -e 's/[@]VERSION@/$(VERSION)/' -e 's/[@]COMMANDS@/$(mpiexec_name) $(mpirun_name)/' \
    -e '\|[@]OPTIONS@|{r $@.options' -e 'd}' $< >$@ && rm $@.options

mpiexec.1: packaging/mpiexec.1.in packaging/write_options Makefile
	$(AM_V_GEN)$(call fill_in_options,man)
packaging/mpiexec.bash: packaging/mpiexec.bash.in packaging/write_options Makefile
	$(AM_V_GEN)$(call fill_in_options,bash)

# The library looks for mpiexec by its installed name, in the build tree too.
renamed_in_build = $(filter-out bin/mpiexec bin/mpirun,bin/$(mpiexec_name))
bin/mpirun $(renamed_in_build): | bin/mpiexec
	$(AM_V_GEN)$(LN_S) -f mpiexec $@

# The MPI library adds its own to these.
all_parts = bin/mpirun $(renamed_in_build)
install_parts = install-completion install-modulefile
uninstall_parts = uninstall-packaging

all-local: $(all_parts)
install-data-local: $(install_parts)
uninstall-local: $(uninstall_parts)

install-exec-hook:
	$(LN_S) -f $(mpiexec_name) '$(DESTDIR)$(bindir)/$(mpirun_name)'
install-data-hook:
	$(LN_S) -f $(mpiexec_name).1 '$(DESTDIR)$(man1dir)/$(mpirun_name).1'

install-completion: packaging/mpiexec.bash
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) $< '$(DESTDIR)$(completiondir)/$(mpiexec_name)'
	$(LN_S) -f $(mpiexec_name) '$(DESTDIR)$(completiondir)/$(mpirun_name)'

# Written now, since "make install" may be given another prefix.
install-modulefile: packaging/modulefile.in
	$(MKDIR_P) '$(DESTDIR)$(modulefiledir)'
	sed -e 's|[@]VERSION@|$(VERSION)|' -e 's|[@]MPIEXEC@|$(mpiexec_name)|' \
	    -e 's|[@]BINDIR@|$(bindir)|' -e 's|[@]MANDIR@|$(mandir)|' -e 's|[@]LIBDIR@|$(libdir)|' \
	    $< >'$(DESTDIR)$(modulefiledir)/$(VERSION)'
	chmod 644 '$(DESTDIR)$(modulefiledir)/$(VERSION)'

uninstall-packaging:
	rm -f '$(DESTDIR)$(bindir)/$(mpirun_name)' '$(DESTDIR)$(man1dir)/$(mpirun_name).1' \
	    '$(DESTDIR)$(completiondir)/$(mpiexec_name)' '$(DESTDIR)$(completiondir)/$(mpirun_name)' \
	    '$(DESTDIR)$(modulefiledir)/$(VERSION)'

.PHONY: $(install_parts) $(uninstall_parts)

EXTRA_DIST += \
    packaging/modulefile.in packaging/mpiexec.1.in packaging/mpiexec.bash.in \
    .clang-format .clang-tidy .flake8 CHANGELOG.md README.md autogen.sh pyproject.toml \
    docs examples scripts tests/cluster tests/e2e

# Whole folders are taken, with whatever a test has left in them.
dist-hook:
if !EMBEDDED_MPI
	@echo "make dist needs a build without --disable-embedded-mpi" >&2; exit 1
endif
	chmod -R u+w '$(distdir)'
	find '$(distdir)' -name __pycache__ -prune -exec rm -rf {} +
