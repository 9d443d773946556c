# How build systems find the library. These hold no absolute path, so that the tree can be moved.

cxx_wrappers = bin/mpicxx bin/mpic++ bin/mpiCC
fortran_wrappers = bin/mpifort bin/mpif90 bin/mpif77

bin_SCRIPTS = bin/mpicc $(cxx_wrappers) $(fortran_wrappers)
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/pkgconfig/volley.pc
if HAVE_FORTRAN
pkgconfig_DATA += lib/pkgconfig/volley-fortran.pc
endif
wrapper_pages = $(bin_SCRIPTS:bin/%=%.1)
man1_MANS += $(wrapper_pages)
CLEANFILES += $(bin_SCRIPTS) $(pkgconfig_DATA) lib/libmpi_abi.so
EXTRA_DIST += \
    mpi/wrappers/mpicc.1.in mpi/wrappers/mpicc.in mpi/wrappers/no_fortran.in \
    mpi/wrappers/volley.pc.in mpi/wrappers/volley-fortran.pc.in

fill_in = $(MKDIR_P) $(@D) && sed \
    -e 's|[@]VERSION@|$(VERSION)|' \
    -e 's|[@]SANITIZERS@|$(sanitizers)|' \
    -e 's|[@]INCLUDE_FROM_BIN@|$(call relative_path,$(bindir),$(includedir))|' \
    -e 's|[@]INCLUDE_FROM_LIB@|$(call relative_path,$(libdir),$(includedir))|' \
    -e 's|[@]LIB_FROM_BIN@|$(call relative_path,$(bindir),$(libdir))|'
# Arguments of sed, for a language's variable, compiler, flags and libraries.
language = -e 's|[@]VARIABLE@|$(1)|' -e 's|[@]COMPILER@|$(2)|' -e 's|[@]FLAGS@|$(3)|' \
    -e 's|[@]LIBRARIES@|$(4)|'
for_fortran = $(call language,VOLLEY_FC,$(FC),$(MPIFORT_FLAGS),mpifort_abi mpi_abi)

bin/mpicc: mpi/wrappers/mpicc.in Makefile
	$(AM_V_GEN)$(fill_in) $(call language,VOLLEY_CC,$(CC),,mpi_abi) $< >$@ && chmod +x $@
$(cxx_wrappers): mpi/wrappers/mpicc.in Makefile
	$(AM_V_GEN)$(fill_in) $(call language,VOLLEY_CXX,$(CXX),,mpi_abi) $< >$@ && chmod +x $@
if HAVE_FORTRAN
$(fortran_wrappers): mpi/wrappers/mpicc.in Makefile
	$(AM_V_GEN)$(fill_in) $(for_fortran) $< >$@ && chmod +x $@
else
$(fortran_wrappers): mpi/wrappers/no_fortran.in Makefile
	$(AM_V_GEN)$(fill_in) -e 's|[@]WITHOUT_FORTRAN@|$(WITHOUT_FORTRAN)|' $< >$@ && chmod +x $@
endif
lib/pkgconfig/volley.pc: mpi/wrappers/volley.pc.in Makefile
	$(AM_V_GEN)$(fill_in) $< >$@
lib/pkgconfig/volley-fortran.pc: mpi/wrappers/volley-fortran.pc.in Makefile
	$(AM_V_GEN)$(fill_in) $(for_fortran) $< >$@

$(wrapper_pages): mpi/wrappers/mpicc.1.in Makefile
	$(AM_V_GEN)$(fill_in) $(rename_commands) $< >$@

installcheck-local:
	$(srcdir)/tests/installcheck $(foreach name,mpiexec mpicc mpifort, \
	    '$(DESTDIR)$(bindir)/$(call installed_name,$(name))')

all_parts += lib/libmpi_abi.so
install_parts += install-library-link
uninstall_parts += uninstall-library-link

install-library-link:
	$(MKDIR_P) '$(DESTDIR)$(libdir)'
	$(LN_S) -f libmpi_abi.so.1 '$(DESTDIR)$(libdir)/libmpi_abi.so'
uninstall-library-link:
	rm -f '$(DESTDIR)$(libdir)/libmpi_abi.so'

lib/libmpi_abi.so: | lib/libmpi_abi.so.1
	$(AM_V_GEN)$(LN_S) -f libmpi_abi.so.1 $@
