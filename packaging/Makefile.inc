# What is installed beside the programs, and what the tarball holds beside their sources.

man1_MANS =
CLEANFILES += $(man1_MANS) bin/mpirun

completiondir = $(datadir)/bash-completion/completions
modulefiledir = $(datadir)/modulefiles/volley

nobase_doc_DATA = README.md CHANGELOG.md CONTRIBUTING.md \
    docs/architecture.md docs/binding.md docs/clusters.md docs/diagnosis.md docs/dialects.md \
    docs/fortran.md docs/glossary.md docs/gpus.md docs/installing.md docs/mpi.md docs/networks.md \
    docs/packages.md docs/performance.md docs/pmi.md docs/pmix.md docs/pools.md docs/recipes.md \
    docs/profiling.md docs/running.md docs/scale.md docs/security.md docs/simulation.md \
    docs/troubleshooting.md docs/tutorial.md \
    examples/cluster.xml examples/crash.c examples/deadlock.c examples/halo.c examples/hello.c \
    examples/hello.f90 examples/hello.py examples/hybrid.c examples/job.sh

# The MPI library adds its own to these.
all_parts = bin/mpirun
install_parts = install-modulefile
uninstall_parts = uninstall-packaging
dist_parts =

all-local: $(all_parts)
install-data-local: $(install_parts)
uninstall-local: $(uninstall_parts)

bin/mpirun: | bin/mpiexec
	$(AM_V_GEN)$(LN_S) -f mpiexec $@
install-exec-hook:
	$(LN_S) -f $(mpiexec_name) '$(DESTDIR)$(bindir)/$(mpirun_name)'

# Arguments of sed. man also finds a page by the names inside it, which must not be another MPI's.
rename_commands = $(foreach name,mpiexec mpirun mpicc mpicxx mpic++ mpiCC mpifort mpif90 mpif77, \
    -e 's/\(^\| \)$(name)\(\W\|$$\)/\1$(subst -,\\-,$(call installed_name,$(name)))\2/g')

# The manual page and the completion need the option table, which only a program can print.
if NATIVE
noinst_PROGRAMS = packaging/write_options
man1_MANS += mpiexec.1
noinst_DATA = packaging/mpiexec.bash
CLEANFILES += packaging/mpiexec.bash
install_parts += install-completion install-manual-link
endif

fill_in_options = packaging/write_options $(1) >$@.options && sed $(2) \
    -e 's/[@]VERSION@/$(VERSION)/' -e '\|[@]OPTIONS@|{r $@.options' -e 'd}' $< >$@ && rm $@.options

if !EMBEDDED_MPI
drop_wrappers = -e '/^\.BR mpicc /d'
endif

mpiexec.1: packaging/mpiexec.1.in packaging/write_options Makefile
	$(AM_V_GEN)$(call fill_in_options,man,$(drop_wrappers) $(rename_commands))
packaging/mpiexec.bash: packaging/mpiexec.bash.in packaging/write_options Makefile
	$(AM_V_GEN)$(call fill_in_options,bash,-e 's/[@]COMMANDS@/$(mpiexec_name) $(mpirun_name)/')

install-manual-link:
	$(MKDIR_P) '$(DESTDIR)$(man1dir)'
	$(LN_S) -f $(mpiexec_name).1 '$(DESTDIR)$(man1dir)/$(mpirun_name).1'

install-completion: packaging/mpiexec.bash
	$(MKDIR_P) '$(DESTDIR)$(completiondir)'
	$(INSTALL_DATA) $< '$(DESTDIR)$(completiondir)/$(mpiexec_name)'
	$(LN_S) -f $(mpiexec_name) '$(DESTDIR)$(completiondir)/$(mpirun_name)'

for_sed = $(subst |,\|,$(subst &,\&,$(1)))

# Written now, since "make install" may be given another prefix.
install-modulefile: packaging/modulefile.in
	$(MKDIR_P) '$(DESTDIR)$(modulefiledir)'
	sed -e 's|[@]VERSION@|$(VERSION)|' -e 's|[@]MPIEXEC@|$(mpiexec_name)|' \
	    -e 's|[@]BINDIR@|$(call for_sed,$(bindir))|' -e 's|[@]MANDIR@|$(call for_sed,$(mandir))|' \
	    -e 's|[@]LIBDIR@|$(call for_sed,$(libdir))|' $< >'$(DESTDIR)$(modulefiledir)/$(VERSION)'
	chmod 644 '$(DESTDIR)$(modulefiledir)/$(VERSION)'

uninstall-packaging:
	rm -f '$(DESTDIR)$(bindir)/$(mpirun_name)' '$(DESTDIR)$(man1dir)/$(mpirun_name).1' \
	    '$(DESTDIR)$(completiondir)/$(mpiexec_name)' '$(DESTDIR)$(completiondir)/$(mpirun_name)' \
	    '$(DESTDIR)$(modulefiledir)/$(VERSION)'

# The folders that bear our name, unless they hold another version or the site's own files.
uninstall-hook:
	rmdir '$(DESTDIR)$(pkglibexecdir)' '$(DESTDIR)$(modulefiledir)' '$(DESTDIR)$(pkglibdir)' \
	    '$(DESTDIR)$(docdir)/docs' '$(DESTDIR)$(docdir)/examples' '$(DESTDIR)$(docdir)' \
	    $(if $(findstring /volley-mpi,$(libdir)), \
	        '$(DESTDIR)$(libdir)/pkgconfig' '$(DESTDIR)$(libdir)' '$(DESTDIR)$(includedir)') \
	    2>/dev/null || true

.PHONY: $(install_parts) $(uninstall_parts) $(dist_parts)

EXTRA_DIST += \
    packaging/conda packaging/spack \
    packaging/modulefile.in packaging/mpiexec.1.in packaging/mpiexec.bash.in \
    .clang-format .clang-tidy .flake8 CHANGELOG.md CONTRIBUTING.md README.md autogen.sh \
    pyproject.toml docs examples scripts tests/applications tests/cluster tests/e2e \
    tests/fortran tests/installcheck tests/nfs

# Whole folders are taken, with whatever a test has left in them.
dist-hook: $(dist_parts)
if !EMBEDDED_MPI
	@echo "make dist needs a build without --disable-embedded-mpi" >&2; exit 1
endif
	chmod -R u+w '$(distdir)'
	find '$(distdir)' -name __pycache__ -prune -exec rm -rf {} +
