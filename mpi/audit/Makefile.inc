# The modules that mpiexec --embedded-mpi and --profile name in LD_AUDIT. They go into the user's
# programs, which have no sanitizer's runtime, and are linked with the C library only if they call it.
if HAVE_GLIBC
mpi_private_PROGRAMS += lib/volley/audit.so lib/volley/profile_audit.so
endif
audit_sources = \
    mpi/audit/dynamic_section.c mpi/audit/dynamic_section.h \
    mpi/audit/freestanding.c mpi/audit/freestanding.h \
    mpi/audit/sonames.c mpi/audit/sonames.h
audit_cflags = $(filter-out -pthread,$(AM_CFLAGS)) $(mpi_cflags) -ffreestanding
audit_ldflags = -shared -nostdlib -Wl,--as-needed

lib_volley_audit_so_SOURCES = \
    $(audit_sources) mpi/audit/audit.c \
    mpi/audit/dependencies.c mpi/audit/dependencies.h \
    mpi/audit/missing_symbols.c mpi/audit/missing_symbols.h \
    mpi/audit/refusal.c mpi/audit/refusal.h
lib_volley_audit_so_CFLAGS = $(audit_cflags)
lib_volley_audit_so_LDFLAGS = $(audit_ldflags)
lib_volley_audit_so_LDADD = -lc

lib_volley_profile_audit_so_SOURCES = $(audit_sources) mpi/audit/wrapping.c
lib_volley_profile_audit_so_CFLAGS = $(audit_cflags)
lib_volley_profile_audit_so_LDFLAGS = $(audit_ldflags)
lib_volley_profile_audit_so_LDADD = -lc

# Valgrind 3.19 gives up on a program that loads clang's DWARF 5.
lib/volley/audit.s%: override CFLAGS += -fno-sanitize=all -fno-stack-protector -gdwarf-4
lib/volley/profile_audit.s%: override CFLAGS += -fno-sanitize=all -fno-stack-protector -gdwarf-4
