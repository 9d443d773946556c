# For rattler-build. docs/packages.md has the commands.

recipe:
  name: volley
  version: 0.1.0

outputs:
  # Everything, under names that no other MPI has.
  - package:
      name: volley-core
    source:
      path: ../..
    build:
      script:
        file: build-core.sh
        env:
          WITH_PMIX: ${{ with_pmix }}
          WITH_LIBFABRIC: ${{ with_libfabric }}
    requirements:
      build:
        - ${{ compiler('c') }}
        - ${{ compiler('fortran') }}
        - ${{ stdlib('c') }}
        - autoconf
        - automake
        - make
        - pkg-config
        - python >=3.9
      host:
        - elfutils
        - liblzma-devel # libdw.pc requires these three
        - zlib
        - zstd
        - expat
        - jansson
        - libevent
        - libhwloc
        - libsodium
        - libxml2-devel # hwloc.pc requires it
        - munge
        - if: with_pmix == "yes"
          then: libpmix-devel 5.* # as Open MPI 5 has it
        - if: with_libfabric == "yes"
          then: libfabric-devel
      # Only their headers are used. The site's own libmunge knows where its daemon listens, and
      # its libfabric knows its network.
      ignore_run_exports:
        from_package: [libfabric-devel, liblzma-devel, libxml2-devel, munge, zlib, zstd]
      run_exports:
        - ${{ pin_subpackage('volley-core', upper_bound='x.x') }}
    tests:
      - script: test-core.sh
        files:
          source: [examples/hello.c, examples/hello.f90]
        requirements:
          run: [c-compiler, fortran-compiler]

  # The usual names, as links.
  - package:
      name: volley
    build:
      script: build-links.sh
    requirements:
      host:
        - ${{ pin_subpackage('volley-core', exact=True) }}
      run:
        - ${{ pin_subpackage('volley-core', exact=True) }}
      # Each of conda-forge's MPIs has these names too, and depends on a build of "mpi".
      run_constraints:
        - mpi <0a0
    tests:
      - script:
          - mpicc -show | grep volley-mpi
          - test "$(mpiexec -n 2 echo rank | wc -l)" = 2

about:
  summary: An mpiexec for every MPI, with an MPI library of its own
