AC_INIT([Volley], [0.1.0])
AC_CONFIG_SRCDIR([mpiexec/main.c])
AC_CONFIG_AUX_DIR([autotools])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

dnl --program-prefix and its like rename the commands and their manual pages. Automake would also
dnl rename the proxy, the modules and the libraries, which are found by name.
program_transform_name="/^mpi/{$program_transform_name;}"

dnl mpi.h and the library cannot be renamed, so they step aside from another MPI's in the same prefix.
renaming=$(AS_ECHO(["$program_transform_name"]) | sed 's/\$\$/$/g')
AS_IF([test "$(echo mpiexec | sed "$renaming")" != mpiexec], [
    includedir=$includedir/volley-mpi
    libdir=$libdir/volley-mpi
])

m4_include([packaging/dependencies.m4])
lacking= debian_packages= fedora_packages= debian_wanted= fedora_wanted= advice= parts_table=

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([Volley runs on Linux only])])

AC_CHECK_TOOLS([CC], [gcc cc clang])
AS_IF([test -z "$CC"], [VOLLEY_MISSING([a C compiler], [gcc libc6-dev], [gcc])])
AC_CHECK_PROGS([have_make], [${MAKE-make} gmake])
AS_IF([test -z "$have_make"], [VOLLEY_MISSING([GNU make], [make], [make])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [VOLLEY_MISSING([pkg-config], [pkg-config], [pkgconf])])
VOLLEY_STOP_IF_MISSING

AC_PROG_CC
AM_CONDITIONAL([NATIVE], [test "$cross_compiling" != yes])
AS_IF([test "$cross_compiling" = yes],
    [AC_MSG_WARN([a cross build has no manual page or bash completion for mpiexec])])
dnl Nothing here is C++, so the compiler need not exist yet.
AC_ARG_VAR([CXX], [the C++ compiler that mpicxx runs])
AS_CASE([$CC], [*clang*], [: "${CXX:=clang++}"],
    [*gcc*], [: "${CXX:=${host_alias:+$host_alias-}g++}"], [: "${CXX:=c++}"])
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S

AC_ARG_ENABLE([embedded-mpi],
    [AS_HELP_STRING([--disable-embedded-mpi], [build the launcher alone, with no MPI library])])
AM_CONDITIONAL([EMBEDDED_MPI], [test "$enable_embedded_mpi" != no])
AS_IF([test "$enable_embedded_mpi" = no], [have_EMBEDDED_MPI=0], [have_EMBEDDED_MPI=1])
AC_DEFINE_UNQUOTED([HAVE_EMBEDDED_MPI], [$have_EMBEDDED_MPI], [1 if the MPI library is built])

dnl A tarball has what Python would generate. On RHEL 8, python3 is 3.6 even if there is a later one.
AC_ARG_VAR([PYTHON], [the Python that generates part of the MPI library, in a clone])
AS_IF([test "$enable_embedded_mpi" != no && test ! -d "$srcdir/generated"], [
    AC_MSG_CHECKING([for Python 3.9 or later])
    for python in ${PYTHON:-python3 python3.9 python3.10 python3.11 python3.12 python3.13} no; do
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 9))' 2>/dev/null && break
    done
    AC_MSG_RESULT([$python])
    PYTHON=$python
    AS_IF([test "$python" = no], [VOLLEY_MISSING([Python 3.9], [python3], [python39])])
], [: "${PYTHON:=python3}"])

VOLLEY_LIBRARY([LIBEVENT], [libevent_core >= 2.1], [],
    [VOLLEY_MISSING([libevent 2.1], [libevent-dev], [libevent-devel])])

dnl Loading it twice is a tenth of the time of a small job. And a proxy that needs only libc
dnl also starts on nodes whose image lacks libevent.
AC_ARG_ENABLE([static-libevent],
    [AS_HELP_STRING([--disable-static-libevent], [use the shared libevent even if there is an archive])])
AS_IF([test "$enable_static_libevent" != no], [
    AC_MSG_CHECKING([for libevent_core.a])
    saved_LIBS=$LIBS
    LIBS="-Wl,-Bstatic $LIBEVENT_LIBS -Wl,-Bdynamic -pthread"
    AC_LINK_IFELSE([AC_LANG_CALL([], [event_base_new])],
        [LIBEVENT_LIBS=$LIBS; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    LIBS=$saved_LIBS
])

VOLLEY_LIBRARY([HWLOC], [hwloc >= 2.0], [],
    [VOLLEY_MISSING([hwloc 2], [libhwloc-dev], [hwloc-devel])])
AC_CHECK_HEADER([linux/inet_diag.h], [],
    [VOLLEY_MISSING([linux/inet_diag.h], [linux-libc-dev], [kernel-headers])])
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_FUNCS([posix_spawn_file_actions_addclosefrom_np])

VOLLEY_OPTIONAL([PMIX], [with], [PMIx], [libpmix-dev], [pmix-devel],
    [Open MPI's programs run only with --embedded-mpi, and ours not under srun --mpi=pmix], [
    VOLLEY_LIBRARY([PMIX], [pmix >= 4.2.2], [found=yes], [
        old_pmix=$($PKG_CONFIG --modversion pmix 2>/dev/null) && why="$old_pmix is too old"
        advice="
PMIx must be 4.2.2 or later. Ubuntu 22.04 and RHEL 8 and 9 have an older one, so there unpack a
release from https://github.com/openpmix/openpmix/releases, and run in it:
  ./configure --prefix=\$HOME/pmix && make install
Then give this configure PKG_CONFIG_PATH=\$HOME/pmix/lib/pkgconfig"])])

VOLLEY_OPTIONAL([SODIUM], [with], [libsodium], [libsodium-dev], [libsodium-devel],
    [other nodes are reached only by ssh, not through Slurm, PBS, LSF or Grid Engine],
    [VOLLEY_LIBRARY([SODIUM], [libsodium >= 1.0.14], [found=yes], [:])])

dnl Only the headers of munge and libfabric are needed, since they are loaded at run time.
VOLLEY_OPTIONAL([MUNGE], [with], [munge], [libmunge-dev], [munge-devel],
    [a job's secret travels in srun's environment, or in a file in the home directory],
    [AC_CHECK_HEADER([munge.h], [found=yes])], [SODIUM], [libsodium])

VOLLEY_OPTIONAL([ELFUTILS], [with], [elfutils], [libdw-dev], [elfutils-devel],
    [a crash gets no stack, and --inspect needs gdb and shows no Python lines],
    [VOLLEY_LIBRARY([ELFUTILS], [libdw >= 0.158], [found=yes], [:])])

VOLLEY_OPTIONAL([JANSSON], [with], [Jansson], [libjansson-dev], [jansson-devel],
    [mpiexec has no --report],
    [VOLLEY_LIBRARY([JANSSON], [jansson >= 2.10], [found=yes], [:])])

VOLLEY_OPTIONAL([EXPAT], [with], [Expat], [libexpat1-dev], [expat-devel],
    [mpiexec has no --simulate],
    [VOLLEY_LIBRARY([EXPAT], [expat >= 2.2], [found=yes], [:])])

VOLLEY_OPTIONAL([FABRIC], [with], [libfabric], [libfabric-dev], [libfabric-devel],
    [our MPI library uses only TCP between nodes],
    [VOLLEY_LIBRARY([FABRIC], [libfabric >= 1.9], [found=yes], [:])],
    [EMBEDDED_MPI], [the MPI library])

dnl Only compilers that the bindings are tested with are looked for. FC may name any other.
AS_IF([test -n "$FC" && test "$have_EMBEDDED_MPI" = 1], [: "${enable_fortran:=yes}"])
VOLLEY_OPTIONAL([FORTRAN], [enable], [Fortran], [gfortran], [gcc-gfortran],
    [there is no mpifort, mpif.h or Fortran module], [
    AS_IF([test -n "$host_alias"], [AC_CHECK_PROGS([FC], [$host_alias-gfortran])],
        [AC_CHECK_PROGS([FC], [gfortran flang-new flang])])
    if test -n "$FC"; then
        VOLLEY_CHECK_FORTRAN
    fi], [EMBEDDED_MPI], [the MPI library])
VOLLEY_STOP_IF_MISSING

dnl musl has neither LD_AUDIT nor versions of symbols.
AC_CHECK_DECL([__GLIBC__], [have_glibc=1], [have_glibc=0], [#include <stdlib.h>])
AC_DEFINE_UNQUOTED([HAVE_GLIBC], [$have_glibc], [1 if the C library is glibc])
AM_CONDITIONAL([HAVE_GLIBC], [test "$have_glibc" = 1])
AS_IF([test "$have_glibc" = 0],
    [VOLLEY_ROW([LD_AUDIT], ["no (needs glibc): mpiexec has no --embedded-mpi"])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])
AS_IF([test "$have_cmocka" = no],
    [AC_MSG_WARN([make check needs libcmocka-dev (Debian, Ubuntu) or libcmocka-devel (Fedora, RHEL)])])

AC_CHECK_PROG([have_ssh], [ssh], [yes], [no])
AS_IF([test "$have_ssh" = no],
    [AC_MSG_WARN([other hosts need openssh-client (Debian, Ubuntu) or openssh-clients (Fedora, RHEL)])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNINGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes"
WARNINGS="$WARNINGS -Wno-format-nonliteral"
AS_IF([test "$enable_werror" = yes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_ARG_ENABLE([fuzzers],
    [AS_HELP_STRING([--enable-fuzzers], [build for "make fuzz"; needs CC=clang])])
AM_CONDITIONAL([FUZZERS], [test "$enable_fuzzers" = yes])
AS_IF([test "$enable_fuzzers" = yes], [
    CFLAGS="$CFLAGS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
    AC_LINK_IFELSE([AC_LANG_PROGRAM()], [],
        [VOLLEY_MISSING([libFuzzer], [clang libclang-rt-dev], [clang compiler-rt])])
    VOLLEY_STOP_IF_MISSING
])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
VOLLEY_SUMMARY
