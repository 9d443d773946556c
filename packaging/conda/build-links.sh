#!/bin/bash
set -euo pipefail

for path in "$PREFIX"/{bin,share/man/man1}/volley-mpi*; do
    name=${path##*/}
    ln -s "$name" "${path%/*}/${name#volley-}"
done
