#!/bin/bash
set -euxo pipefail

volley-mpicc examples/hello.c -o hello-c
volley-mpifort examples/hello.f90 -o hello-fortran
for program in hello-c hello-fortran; do
    volley-mpiexec -n 4 --timeout 60 --report report.json \
        "./$program" >output
    [[ $(grep -c 'Hello from rank [0-3] of 4 ' output) == 4 ]]
done
