# The module that mpiexec --embedded-mpi names in LD_AUDIT. It goes into the user's programs, which
# have no sanitizer's runtime, and is linked with the C library only if it calls it.
if HAVE_GLIBC
mpi_private_PROGRAMS += lib/volley/audit.so
endif
lib_volley_audit_so_SOURCES = \
    mpi/audit/audit.c \
    mpi/audit/dependencies.c mpi/audit/dependencies.h \
    mpi/audit/dynamic_section.c mpi/audit/dynamic_section.h \
    mpi/audit/freestanding.c mpi/audit/freestanding.h \
    mpi/audit/missing_symbols.c mpi/audit/missing_symbols.h \
    mpi/audit/refusal.c mpi/audit/refusal.h \
    mpi/audit/sonames.c mpi/audit/sonames.h
lib_volley_audit_so_CFLAGS = $(filter-out -pthread,$(AM_CFLAGS)) $(mpi_cflags) -ffreestanding
lib_volley_audit_so_LDFLAGS = -shared -nostdlib -Wl,--as-needed
lib_volley_audit_so_LDADD = -lc
# Valgrind 3.19 gives up on a program that loads clang's DWARF 5.
lib/volley/audit.s%: override CFLAGS += -fno-sanitize=all -fno-stack-protector -gdwarf-4
