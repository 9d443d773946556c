# The modules of gfortran 14 can be read by versions 8 to 15.
c_compiler: [gcc]
c_compiler_version: ["14"]
fortran_compiler: [gfortran]
fortran_compiler_version: ["14"]

# The glibc of RHEL 8.
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]

with_pmix: ["yes"]
with_libfabric: ["yes"]
