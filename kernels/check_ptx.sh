#!/bin/sh
# Usage: check_ptx.sh PTX FOLDER, with ptxas, cuobjdump and nvdisasm on the PATH.
# Assembles the PTX into FOLDER. No kernel may spill.
set -eu
for arch in sm_80 sm_90; do
    cubin=$2/$arch.cubin
    ptxas --gpu-name $arch --warn-on-spills --warn-on-local-memory-usage --warning-as-error "$1" -o "$cubin"
    cuobjdump --dump-sass "$cubin" > "$2/$arch.sass"
done
