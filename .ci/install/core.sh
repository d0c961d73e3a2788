# shellcheck shell=bash
# Debian's plain cbindgen is too old for this edition of Rust.
apt_install cbindgen-web python3-venv

# mypy reads only the annotations of these, so their gigabytes of dependencies are left out.
annotations_only='^(torch|matplotlib|hatchling)='
requirements=(benches/requirements.txt bindings/python/requirements.txt)
export PYTHON="$TOOLS/python/bin/python"
cat "${requirements[@]}" | cmp -s - "$TOOLS/python/requirements.txt" || {
    python3 -m venv "$TOOLS/python"
    "$PYTHON" -m pip install --quiet -r <(grep -vE "$annotations_only" benches/requirements.txt)
    "$PYTHON" -m pip install --quiet --no-deps -r <(grep -hE "$annotations_only" "${requirements[@]}")
    cat "${requirements[@]}" >"$TOOLS/python/requirements.txt"
}
