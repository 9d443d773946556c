#!/bin/bash
set -euo pipefail

# MPICH has a libmpi_abi of its own in $PREFIX/lib, so ours must come first.
export LDFLAGS="-Wl,-rpath,$PREFIX/lib/volley-mpi $LDFLAGS"

./autogen.sh
mkdir build-package
cd build-package
../configure --prefix="$PREFIX" --program-prefix=volley- --disable-dependency-tracking \
    --enable-fortran --with-elfutils --with-expat --with-jansson --with-libsodium --with-munge \
    --with-pmix="$WITH_PMIX" --with-libfabric="$WITH_LIBFABRIC" PYTHON="$BUILD_PREFIX/bin/python"
make -j"$CPU_COUNT"
make install

# The compilers of this build will be gone. The wrappers run those on the user's PATH.
set_compiler() {
    sed -i "s/^own_compiler=.*/own_compiler='$1'/" "${@:2}"
}
cd "$PREFIX/bin"
set_compiler gcc volley-mpicc
set_compiler g++ volley-{mpicxx,mpic++,mpiCC}
set_compiler gfortran volley-{mpifort,mpif90,mpif77}
sed -i "s|$FC|gfortran|" "$PREFIX/lib/volley-mpi/pkgconfig/volley-fortran.pc"
