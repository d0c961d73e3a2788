# shellcheck shell=bash
# Debian's plain cbindgen is too old for this edition of Rust.
apt_install build-essential cbindgen-web python3-venv

# mypy reads only PyTorch's annotations, so its gigabytes of dependencies are left out.
export PYTHON="$TOOLS/python/bin/python"
cmp -s benches/requirements.txt "$TOOLS/python/requirements.txt" || {
    python3 -m venv "$TOOLS/python"
    "$PYTHON" -m pip install --quiet -r <(grep -v '^torch' benches/requirements.txt)
    "$PYTHON" -m pip install --quiet --no-deps -r <(grep '^torch' benches/requirements.txt)
    cp benches/requirements.txt "$TOOLS/python/"
}
