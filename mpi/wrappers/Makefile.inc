# How build systems find the library. These hold no absolute path, so that the tree can be moved.

bin_SCRIPTS = bin/mpicc bin/mpicxx
man1_MANS += mpicc.1 mpicxx.1
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = lib/pkgconfig/volley.pc
CLEANFILES += $(bin_SCRIPTS) $(pkgconfig_DATA) lib/libmpi_abi.so
EXTRA_DIST += mpi/wrappers/mpicc.1.in mpi/wrappers/mpicc.in mpi/wrappers/volley.pc.in

fill_in = $(MKDIR_P) $(@D) && sed \
    -e 's|[@]VERSION@|$(VERSION)|' \
    -e 's|[@]SANITIZERS@|$(sanitizers)|' \
    -e 's|[@]INCLUDE_FROM_BIN@|$(call relative_path,$(bindir),$(includedir))|' \
    -e 's|[@]INCLUDE_FROM_LIB@|$(call relative_path,$(libdir),$(includedir))|' \
    -e 's|[@]LIB_FROM_BIN@|$(call relative_path,$(bindir),$(libdir))|'
write_wrapper = $(fill_in) -e 's|[@]VARIABLE@|$(1)|' -e 's|[@]COMPILER@|$(2)|' $< >$@ && chmod +x $@

bin/mpicc: mpi/wrappers/mpicc.in Makefile
	$(AM_V_GEN)$(call write_wrapper,VOLLEY_CC,$(CC))
bin/mpicxx: mpi/wrappers/mpicc.in Makefile
	$(AM_V_GEN)$(call write_wrapper,VOLLEY_CXX,$(CXX))
lib/pkgconfig/volley.pc: mpi/wrappers/volley.pc.in Makefile
	$(AM_V_GEN)$(fill_in) $< >$@

mpicc.1 mpicxx.1: mpi/wrappers/mpicc.1.in Makefile
	$(AM_V_GEN)$(fill_in) $(rename_commands) $< >$@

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
