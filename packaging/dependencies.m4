dnl The macros with which configure.ac looks for what Volley needs, and for what it can do without.

dnl VOLLEY_MISSING(WHAT, DEBIAN-PACKAGES, FEDORA-PACKAGES) takes a note, so that one run names all.
AC_DEFUN([VOLLEY_MISSING], [
    lacking="${lacking:+$lacking, }$1"
    debian_packages="$debian_packages $2"
    fedora_packages="$fedora_packages $3"
])

AC_DEFUN([VOLLEY_STOP_IF_MISSING], [AS_IF([test -n "$lacking"], [AC_MSG_ERROR([missing: $lacking
  Debian, Ubuntu: apt-get install$debian_packages
  Fedora, RHEL:   dnf install$fedora_packages$advice])])])

dnl VOLLEY_LIBRARY(VARIABLE, MODULE, IF-FOUND, IF-NOT) asks pkg-config for VARIABLE_CFLAGS and _LIBS.
dnl Not every library's headers pass our warnings. One outside the system's directories gets a run
dnl path, since a proxy that ssh starts has no LD_LIBRARY_PATH.
AC_DEFUN([VOLLEY_LIBRARY], [PKG_CHECK_MODULES([$1], [$2], [
    $1_CFLAGS=$(echo " $$1_CFLAGS" | sed 's/ -I/ -isystem /g')
    AS_IF([test "$cross_compiling" != yes],
        [$1_LIBS=$(echo " $$1_LIBS" | sed 's/ -L\(\/[[^ ]]*\)/& -Wl,-rpath,\1/g')])
    $3], [$4])])

dnl VOLLEY_ROW(NAME, QUOTED-TEXT) adds to the table that configure ends with.
AC_DEFUN([VOLLEY_ROW], [parts_table=$(printf '%s\n  %-10s %s' "$parts_table" $1 $2)])

dnl VOLLEY_OPTIONAL(VARIABLE, with|enable, NAME, DEBIAN-PACKAGE, FEDORA-PACKAGE, COST, CHECK,
dnl                 [NEEDED-VARIABLE, NEEDED-NAME])
dnl A part that is built if CHECK sets found=yes. CHECK may say in `why` what is wrong with the one
dnl that it found. The option is NAME in lower case. Makefiles and C get HAVE_VARIABLE, and
dnl WITHOUT_VARIABLE, the message for whoever tries to use the part when it is not there.
dnl Inside AC_DEFUN or AS_IF, autoconf would move part of a CHECK to where it always runs.
m4_define([VOLLEY_OPTIONAL], [
    m4_pushdef([option], m4_tolower([$3]))
    m4_pushdef([turn_off], [--m4_if([$2], [with], [without], [disable])-option])
    m4_if([$2], [with],
        [AC_ARG_WITH(option, [AS_HELP_STRING(turn_off, [leave out $3: $6])])],
        [AC_ARG_ENABLE(option, [AS_HELP_STRING(turn_off, [leave out $3: $6])])])
    wanted=$$2_[]option found=no why="not found"
    AS_CASE([$wanted], [yes | no | ""], [],
        [AC_MSG_ERROR([--$2-option takes no value: see "Optional parts" in docs/installing.md])])

    if test "$wanted" = no; then
        why=turn_off
    elif test "m4_ifval([$8], [$have_$8], [1])" = 0; then
        why="needs $9"
        AS_IF([test "$wanted" = yes], [AC_MSG_ERROR([--$2-option needs $9])])
    else
        $7
        AS_IF([test "$found" = no], [
            debian_wanted="$debian_wanted $4" fedora_wanted="$fedora_wanted $5"
            AS_IF([test "$wanted" = yes], [VOLLEY_MISSING([$3 ($why)], [$4], [$5])])
        ])
    fi

    AS_IF([test "$found" = yes], [have_$1=1 verdict=yes], [have_$1=0 verdict="no ($why): $6"])
    VOLLEY_ROW([$3], ["$verdict"])
    AM_CONDITIONAL([HAVE_$1], [test "$have_$1" = 1])
    AC_DEFINE_UNQUOTED([HAVE_$1], [$have_$1], [1 if built with $3])
    WITHOUT_$1="this Volley was built without $3; build it again with $4 (Debian, Ubuntu)"
    AC_SUBST([WITHOUT_$1], ["$WITHOUT_$1 or $5 (Fedora, RHEL)"])
    AC_DEFINE_UNQUOTED([WITHOUT_$1], ["$WITHOUT_$1"], [What to say if HAVE_$1 is 0])
    m4_popdef([option], [turn_off])
])

dnl The CHECK of VOLLEY_OPTIONAL for the compiler FC. It also sets MPIFORT_FLAGS.
m4_define([VOLLEY_CHECK_FORTRAN], [
    AC_PROG_FC
    AC_LANG_PUSH([Fortran])
    AC_FC_PP_SRCEXT([F90], [], [:])
    AC_MSG_CHECKING([whether $FC builds Fortran 2018])
    AC_LINK_IFELSE([AC_LANG_SOURCE([[
#if defined(__GFORTRAN__) && __GNUC__ < 9
#error It takes this interface, but passes descriptors that are not the standard ones.
#endif
        program main
            interface
                subroutine takes(buffer) bind(c)
                    type(*), dimension(..), asynchronous :: buffer
                end subroutine
            end interface
        end program]])], [found=yes], [why="$FC is too old; set FC to gfortran 9 or later"])
    AC_MSG_RESULT([$found])

    dnl With mpif.h, a file passes buffers of different types to one external procedure.
    AC_MSG_CHECKING([whether $FC takes -fallow-argument-mismatch])
    saved_FCFLAGS=$FCFLAGS
    FCFLAGS="$FCFLAGS -Werror -fallow-argument-mismatch"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM()],
        [MPIFORT_FLAGS=-fallow-argument-mismatch; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
    FCFLAGS=$saved_FCFLAGS
    AC_LANG_POP([Fortran])
    AC_SUBST([MPIFORT_FLAGS])
])

dnl As with a warning, --quiet does not hide that a part was looked for in vain.
AC_DEFUN([VOLLEY_SUMMARY], [
    summary="${as_nl}Optional parts:$parts_table"
    AS_IF([test -z "$debian_wanted"], [AC_MSG_RESULT([$summary])], [cat >&2 <<END
$summary
To add what was not found, install it and run configure again:
  Debian, Ubuntu: apt-get install$debian_wanted
  Fedora, RHEL:   dnf install$fedora_wanted$advice
END
])])
