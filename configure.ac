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

dnl VOLLEY_MISSING(WHAT, DEBIAN-PACKAGE, FEDORA-PACKAGE) takes a note, so that one run names all.
lacking= debian_packages= fedora_packages=
AC_DEFUN([VOLLEY_MISSING], [
    lacking="${lacking:+$lacking, }$1"
    debian_packages="$debian_packages $2"
    fedora_packages="$fedora_packages $3"
])
AC_DEFUN([VOLLEY_STOP_IF_MISSING], [AS_IF([test -n "$lacking"], [AC_MSG_ERROR([missing: $lacking
  Debian, Ubuntu: apt-get install$debian_packages
  Fedora, RHEL:   dnf install$fedora_packages])])])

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
AS_IF([test "$enable_embedded_mpi" = no], [have_embedded_mpi=0], [
    have_embedded_mpi=1
    AM_PATH_PYTHON([3.10], [], [VOLLEY_MISSING([Python 3.10], [python3], [python3])])
])
AC_DEFINE_UNQUOTED([HAVE_EMBEDDED_MPI], [$have_embedded_mpi], [1 if the MPI library is built])

dnl Only compilers that the bindings are tested with are looked for. FC may name any other.
AC_ARG_ENABLE([fortran],
    [AS_HELP_STRING([--disable-fortran], [leave out mpifort, mpif.h and the Fortran modules])])
AS_IF([test "$enable_embedded_mpi" = no], [enable_fortran=no])
AS_IF([test "$enable_fortran" = no], [FC=],
    [test -n "$host_alias"], [AC_CHECK_PROGS([FC], [$host_alias-gfortran])],
    [AC_CHECK_PROGS([FC], [gfortran flang-new flang])])
AM_CONDITIONAL([HAVE_FORTRAN], [test -n "$FC"])
AS_IF([test -n "$FC"], [
    AC_PROG_FC
    AC_LANG_PUSH([Fortran])
    AC_FC_SRCEXT([f90])
    AC_LINK_IFELSE([AC_LANG_SOURCE([[
        program main
            interface
                subroutine takes(buffer) bind(c)
                    type(*), dimension(..), asynchronous :: buffer
                end subroutine
            end interface
        end program]])], [],
        [AC_MSG_ERROR([$FC cannot build Fortran 2018: set FC to another, or give --disable-fortran])])

    dnl With mpif.h, a file passes buffers of different types to one external procedure.
    AC_MSG_CHECKING([whether $FC takes -fallow-argument-mismatch])
    saved_FCFLAGS=$FCFLAGS
    FCFLAGS="$FCFLAGS -Werror -fallow-argument-mismatch"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM()],
        [MPIFORT_FLAGS=-fallow-argument-mismatch; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    FCFLAGS=$saved_FCFLAGS
    AC_LANG_POP([Fortran])
], [test "$enable_fortran" = yes], [VOLLEY_MISSING([a Fortran compiler], [gfortran], [gcc-gfortran])],
    [test "$enable_fortran" != no],
    [AC_MSG_WARN([mpifort needs gfortran (Debian, Ubuntu) or gcc-gfortran (Fedora, RHEL)])])
AC_SUBST([MPIFORT_FLAGS])

PKG_CHECK_MODULES([LIBEVENT], [libevent_core >= 2.1], [],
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

PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.0], [],
    [VOLLEY_MISSING([hwloc 2], [libhwloc-dev], [hwloc-devel])])
PKG_CHECK_MODULES([PMIX], [pmix >= 4.2], [],
    [VOLLEY_MISSING([OpenPMIx 4.2 or later], [libpmix-dev], [pmix-devel])])
dnl Its headers do not pass our warnings.
PMIX_CFLAGS=$(echo " $PMIX_CFLAGS" | sed 's/ -I/ -isystem /g')
PKG_CHECK_MODULES([SODIUM], [libsodium >= 1.0.14], [],
    [VOLLEY_MISSING([libsodium], [libsodium-dev], [libsodium-devel])])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.10], [],
    [VOLLEY_MISSING([Jansson], [libjansson-dev], [jansson-devel])])
AC_CHECK_HEADER([munge.h], [], [VOLLEY_MISSING([munge.h], [libmunge-dev], [munge-devel])])
AC_SEARCH_LIBS([dlopen], [dl])

AC_CHECK_HEADER([linux/inet_diag.h], [],
    [VOLLEY_MISSING([linux/inet_diag.h], [linux-libc-dev], [kernel-headers])])
VOLLEY_STOP_IF_MISSING

dnl Only its headers are needed, since it is loaded at run time.
AC_ARG_WITH([libfabric],
    [AS_HELP_STRING([--without-libfabric], [use only TCP between nodes, even where there is libfabric])])
have_fabric=no
AS_IF([test "$with_libfabric" != no && test "$enable_embedded_mpi" != no], [
    PKG_CHECK_MODULES([FABRIC], [libfabric >= 1.9], [have_fabric=yes], [
        AS_IF([test -n "$with_libfabric"],
            [VOLLEY_MISSING([libfabric 1.9], [libfabric-dev], [libfabric-devel])],
            [AC_MSG_WARN([fast networks need libfabric-dev (Debian, Ubuntu) or libfabric-devel (Fedora, RHEL)])])])
    VOLLEY_STOP_IF_MISSING
])
FABRIC_CFLAGS=$(echo " $FABRIC_CFLAGS" | sed 's/ -I/ -isystem /g')
AM_CONDITIONAL([HAVE_FABRIC], [test "$have_fabric" = yes])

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
