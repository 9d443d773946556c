# The tables, what is generated from them, and the sources that are compiled once for each ABI.

mpi_abi_sources = \
    mpi/api/abi/callbacks.c \
    mpi/api/abi/conversions.c mpi/api/abi/conversions.h \
    mpi/api/abi/fortran_attributes.c mpi/api/abi/fortran_callbacks.c \
    mpi/api/abi/fortran_shared.h mpi/api/abi/fortran_status.c mpi/api/abi/fortran_support.h \
    mpi/api/abi/status.c \
    mpi/api/abi/inline_calls.h
mpi_standard_sources = \
    $(mpi_abi_sources) mpi/api/abi/standard.c mpi/api/abi/standard.h \
    mpi/api/abi/fortran_sections.h mpi/api/abi/section_staging.c \
    mpi/api/abi/section_types.c mpi/api/abi/section_types.h
mpi_mpich_sources = \
    $(mpi_abi_sources) mpi/api/abi/mpich.c mpi/api/abi/mpich.h mpi/api/abi/mpich_callbacks.c \
    mpi/api/abi/mpich_fortran.c
mpi_ompi_sources = \
    $(mpi_abi_sources) mpi/api/abi/ompi.c mpi/api/abi/ompi.h mpi/api/abi/ompi_cxx.c \
    mpi/api/abi/ompi_globals.c mpi/api/abi/ompi_numbers.h

mpi_tables = \
    mpi/api/constants.table \
    mpi/api/functions/attributes.table mpi/api/functions/collectives.table \
    mpi/api/functions/communicators.table mpi/api/functions/conversion.table \
    mpi/api/functions/datatypes.table mpi/api/functions/dynamic.table \
    mpi/api/functions/environment.table mpi/api/functions/errors.table \
    mpi/api/functions/extensions.table \
    mpi/api/functions/groups.table mpi/api/functions/info.table mpi/api/functions/io.table \
    mpi/api/functions/one_sided.table mpi/api/functions/point_to_point.table \
    mpi/api/functions/requests.table mpi/api/functions/streams.table \
    mpi/api/functions/tools.table mpi/api/functions/topologies.table \
    mpi/api/generator/constants.py mpi/api/generator/entries.py mpi/api/generator/generate.py \
    mpi/api/generator/counting.py \
    mpi/api/generator/header.py mpi/api/generator/kinds.py mpi/api/generator/table.py \
    mpi/api/generator/fortran/__init__.py mpi/api/generator/fortran/arguments.py \
    mpi/api/generator/fortran/interfaces.py mpi/api/generator/fortran/modules.py \
    mpi/api/generator/fortran/procedures.py mpi/api/generator/fortran/sections.py \
    mpi/api/generator/fortran/c_text.py mpi/api/generator/fortran/wrappers.py \
    mpi/api/templates/callbacks.h.in mpi/api/templates/mpi.h.in \
    mpi/api/templates/types_core.h.in mpi/api/templates/types_mpich.h.in \
    mpi/api/templates/types_ompi.h.in mpi/api/templates/types_standard.h.in

# The folder of each of these names its ABI.
mpi_generated_by_abi = \
    mpi/api/core/mpi.h mpi/api/standard/abi_values.h mpi/api/standard/entries.c \
    mpi/api/mpich/mpi.h mpi/api/mpich/abi_values.h mpi/api/mpich/entries.c \
    mpi/api/ompi/mpi.h mpi/api/ompi/abi_values.h mpi/api/ompi/entries.c \
    mpi/api/standard/counted.c mpi/api/mpich/counted.c mpi/api/ompi/counted.c \
    mpi/api/mpich/wrappers.c mpi/api/ompi/wrappers.c mpi/api/ompi/fortran.c
mpi_generated = include/mpi.h mpi/api/calls.h mpi/api/counted_calls.h $(mpi_generated_by_abi)

# A tarball has a copy of all that Python generates, which is used while the inputs are unchanged.
# Their contents tell that, since unpacking or copying a tree may change its times.
generator_inputs = $(mpi_tables)
generator_outputs = $(mpi_generated)
has_copies = $(shell cd '$(srcdir)' && sha256sum -c generated/inputs.sha256 >/dev/null 2>&1 && echo yes)
run_generator = $(MKDIR_P) $(@D) && \
    $(if $(has_copies),cat $(srcdir)/generated/$@,$(1)) >$@.new && mv $@.new $@
generate_mpi = $(call run_generator,$(PYTHON) -B $(srcdir)/mpi/api/generator/generate.py $(@F) $(1))

dist_parts += dist-generated
dist-generated: $(generator_outputs)
	$(MKDIR_P) '$(distdir)/generated'
	cp --parents $(generator_outputs) '$(distdir)/generated'
	cd '$(distdir)' && sha256sum $(generator_inputs) >generated/inputs.sha256

include/mpi.h: $(mpi_tables)
	$(AM_V_GEN)$(call generate_mpi,standard)
mpi/api/calls.h mpi/api/counted_calls.h: $(mpi_tables)
	$(AM_V_GEN)$(call generate_mpi,core)
$(mpi_generated_by_abi): $(mpi_tables)
	$(AM_V_GEN)$(call generate_mpi,$(notdir $(@D)))

# For scripts that build only a part.
mpi-generated: $(mpi_generated)

BUILT_SOURCES = $(mpi_generated)
CLEANFILES += $(mpi_generated)
EXTRA_DIST += $(mpi_tables)
nodist_include_HEADERS = include/mpi.h
