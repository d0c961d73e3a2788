#!/bin/sh
# Usage: check_ptx.sh PTX FOLDER, with ptxas, cuobjdump and nvdisasm on the PATH.
# Assembles the PTX into FOLDER. No kernel may spill, and the hot ones must use the units they were written for.
set -eu
for arch in sm_80 sm_90; do
    cubin=$2/$arch.cubin
    ptxas --gpu-name $arch --warn-on-spills --warn-on-local-memory-usage --warning-as-error "$1" -o "$cubin"
    cuobjdump --dump-sass "$cubin" > "$2/$arch.sass"
    awk -v arch=$arch '
        /Function :/ { name = $3; if (name ~ /_(plain|split)[0-9]/) hot[name] = 1 }
        /HMMA\.16816\.F32/ { products[name]++ }
        /MUFU\.EX2/ { exponentials[name]++ }
        END {
            for (name in hot) {
                count++
                if (!products[name] || !exponentials[name]) { print arch ": " name " lacks HMMA or EX2"; failed = 1 }
            }
            if (failed || !count) exit 1
            print arch ": no spills, and all " count " tensor-core kernels use HMMA and MUFU.EX2"
        }' "$2/$arch.sass"
done
