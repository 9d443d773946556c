# The Fortran bindings: mpif.h, the modules, and libmpifort_abi, which has their procedures.

# What an ABI's generated fortran.c needs. Its flags must put its own mpi.h before the core's.
mpi_fortran_sources = \
    mpi/api/fortran/arrays.c mpi/api/fortran/arrays.h \
    mpi/api/fortran/fortran_abi.h \
    mpi/api/fortran/predefined.c mpi/api/fortran/predefined.h \
    mpi/api/fortran/sentinels.c mpi/api/fortran/sentinels.h \
    mpi/api/fortran/strings.c mpi/api/fortran/strings.h
# A wrapper is a call and little else, so the jump through the PLT would show.
mpi_fortran_cflags = $(AM_CFLAGS) $(mpi_cflags) -fno-plt
# The address of MPI_CONVERSION_FN_NULL has to be the one that the program sees.
mpi_fortran_ldflags = $(filter-out %-Bsymbolic-functions,$(mpi_ldflags)) -Wl,-rpath,'$$ORIGIN'

# Open MPI's library for mpif.h. Its own libraries for the modules run on top of this one.
mpi_private_PROGRAMS += lib/volley/libmpi_mpifh.so.40
lib_volley_libmpi_mpifh_so_40_SOURCES = $(mpi_fortran_sources)
nodist_lib_volley_libmpi_mpifh_so_40_SOURCES = mpi/api/ompi/fortran.c
lib_volley_libmpi_mpifh_so_40_CPPFLAGS = -Impi/api/ompi -DFORTRAN_FOR_OMPI $(AM_CPPFLAGS)
lib_volley_libmpi_mpifh_so_40_CFLAGS = $(mpi_fortran_cflags)
lib_volley_libmpi_mpifh_so_40_LDFLAGS = $(mpi_fortran_ldflags)
lib_volley_libmpi_mpifh_so_40_LDADD = lib/volley/libmpi.so.40 mpi/libcommon.a

fortran_modules = volley_mpi_types mpi mpi_f08
fortran_module_sources = $(fortran_modules:%=mpi/api/fortran/%.f90)
fortran_module_objects = \
    mpi/api/fortran/volley_mpi_types.o mpi/api/fortran/mpi.o mpi/api/fortran/mpi_f08.o
fortran_module_files = $(fortran_modules:%=include/%.mod)
fortran_templates = mpi/api/fortran/mpif.h.in $(fortran_module_sources:=.in)
fortran_generated = mpi/api/standard/fortran.c include/mpif.h $(fortran_module_sources)
EXTRA_DIST += $(fortran_templates)
CLEANFILES += $(fortran_generated)
generator_inputs += $(fortran_templates)
generator_outputs += $(fortran_generated)

# A tarball needs these even if its maker has no Fortran.
mpi/api/standard/fortran.c: $(mpi_tables)
	$(AM_V_GEN)$(call generate_mpi,standard)
include/mpif.h: mpi/api/fortran/mpif.h.in $(mpi_tables)
	$(AM_V_GEN)$(call generate_mpi,standard)
$(fortran_module_sources): %: %.in $(mpi_tables)
	$(AM_V_GEN)$(call generate_mpi,standard)

if HAVE_FORTRAN
mpi_standard_PROGRAMS += lib/libmpifort_abi.so.1
lib_libmpifort_abi_so_1_SOURCES = \
    $(mpi_fortran_sources) \
    mpi/api/fortran/compiler_info.c \
    mpi/api/fortran/descriptors.c mpi/api/fortran/descriptors.h
nodist_lib_libmpifort_abi_so_1_SOURCES = mpi/api/standard/fortran.c
lib_libmpifort_abi_so_1_CPPFLAGS = -Iinclude $(AM_CPPFLAGS)
lib_libmpifort_abi_so_1_CFLAGS = $(mpi_fortran_cflags)
lib_libmpifort_abi_so_1_LDFLAGS = $(mpi_fortran_ldflags)
lib_libmpifort_abi_so_1_LDADD = $(fortran_module_objects) lib/libmpi_abi.so.1 mpi/libcommon.a

nodist_include_HEADERS += include/mpif.h $(fortran_module_files)
CLEANFILES += lib/libmpifort_abi.so $(fortran_module_objects) $(fortran_module_files)

# They hold next to no code, so optimizing would only take time.
$(fortran_module_objects): %.o: %.f90 | include/mpi.h
	$(AM_V_GEN)$(FC) $(FCFLAGS) -O0 -fPIC -Jinclude -c $< -o $@
mpi/api/fortran/mpi.o mpi/api/fortran/mpi_f08.o: mpi/api/fortran/volley_mpi_types.o
# The compiler writes them along with the objects, and leaves one alone that has not changed.
$(fortran_module_files): include/%.mod: mpi/api/fortran/%.o
	@touch -c $@

all_parts += lib/libmpifort_abi.so
install_parts += install-fortran-link
uninstall_parts += uninstall-fortran-link

install-fortran-link:
	$(MKDIR_P) '$(DESTDIR)$(libdir)'
	$(LN_S) -f libmpifort_abi.so.1 '$(DESTDIR)$(libdir)/libmpifort_abi.so'
uninstall-fortran-link:
	rm -f '$(DESTDIR)$(libdir)/libmpifort_abi.so'

lib/libmpifort_abi.so: | lib/libmpifort_abi.so.1
	$(AM_V_GEN)$(LN_S) -f libmpifort_abi.so.1 $@
endif
