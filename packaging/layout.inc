# The installed files hold their paths to each other. This keeps the build in step with those.

layout = $(libexec_from_bin) $(lib_from_bin) $(include_from_bin) $(lib_from_libexec) \
    $(mpiexec_name)
layout_holders = bootstrap/launcher.$(OBJEXT) hydra_proxy/ranks/embedded_mpi.$(OBJEXT) \
    $(man1_MANS) $(noinst_DATA)

# Touched only when another run of configure, or an argument of make, has changed the layout.
layout.stamp: check-layout
	@echo '$(layout)' | cmp -s - $@ || echo '$(layout)' >$@
.PHONY: check-layout
CLEANFILES += layout.stamp

$(layout_holders): layout.stamp

if EMBEDDED_MPI
layout_holders += $(bin_SCRIPTS) $(pkgconfig_DATA) mpi/wireup/start_mpiexec.$(OBJEXT)

# With directories such as lib64, these links let mpicc work in the build tree too.
lib_link = $(filter-out lib/volley, \
    $(filter lib/% lib64 lib64/%,$(call relative_path,.,bin/$(lib_from_bin))))
include_link = $(filter include/%,$(call relative_path,.,bin/$(include_from_bin)))
all_parts += $(lib_link) $(include_link)
CLEANFILES += $(lib_link) $(include_link)

$(lib_link): | lib/libmpi_abi.so.1
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(LN_S) -fnr lib $@
$(include_link): | include/mpi.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(LN_S) -fnr include $@
endif
