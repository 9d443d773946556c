noinst_LIBRARIES += mpiexec/options/liboptions.a
mpiexec_options_liboptions_a_SOURCES = \
    mpiexec/options/choose_dialect.c mpiexec/options/choose_dialect.h \
    mpiexec/options/duration.c mpiexec/options/duration.h \
    mpiexec/options/help.c mpiexec/options/help.h \
    mpiexec/options/job_config.c mpiexec/options/job_config.h \
    mpiexec/options/linked_mpi.c mpiexec/options/linked_mpi.h \
    mpiexec/options/mca.c mpiexec/options/mca.h \
    mpiexec/options/mca_files.c mpiexec/options/mca_files.h \
    mpiexec/options/mca_hosts.c mpiexec/options/mca_hosts.h \
    mpiexec/options/mca_sources.c mpiexec/options/mca_sources.h \
    mpiexec/options/number_lists.c mpiexec/options/number_lists.h \
    mpiexec/options/open_mpi_version.c mpiexec/options/open_mpi_version.h \
    mpiexec/options/option_directives.c \
    mpiexec/options/option_names.c \
    mpiexec/options/option_values.c mpiexec/options/option_values.h \
    mpiexec/options/options.c mpiexec/options/options.h \
    mpiexec/options/output_style.c mpiexec/options/output_style.h \
    mpiexec/options/parser.c mpiexec/options/parser.h \
    mpiexec/options/pattern.c mpiexec/options/pattern.h \
    mpiexec/options/pool_options.c mpiexec/options/pool_options.h \
    mpiexec/options/shell_words.c mpiexec/options/shell_words.h
