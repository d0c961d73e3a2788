# shellcheck shell=bash
# All that the Python package works with. PyPI's PyTorch imports only with gigabytes of CUDA, and conda-forge's needs none.
export TEST_PYTHON="$TOOLS/python-tests/bin/python"
[ -x "$TEST_PYTHON" ] || micromamba create -y -q -p "$TOOLS/python-tests" -c conda-forge python=3.11 pytorch-cpu=2.10 nomkl pip
cmp -s bindings/python/requirements.txt "$TOOLS/python-tests/requirements.txt" || {
    "$TEST_PYTHON" -m pip install --quiet --root-user-action=ignore -r bindings/python/requirements.txt &&
        cp bindings/python/requirements.txt "$TOOLS/python-tests/"
}
