# shellcheck shell=bash
# NVRTC to rebuild the PTX, and the tools that assemble and disassemble it. None needs a GPU.
export CUDA_TOOLS="$TOOLS/cuda"
cmp -s kernels/requirements.txt "$CUDA_TOOLS/requirements.txt" || {
    python3 -m pip install --quiet --upgrade --no-deps --target "$CUDA_TOOLS" -r kernels/requirements.txt &&
        cp kernels/requirements.txt "$CUDA_TOOLS/"
}
