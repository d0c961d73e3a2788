#!/usr/bin/env bash
# install.sh prebuilt PYTHON FOLDER   installs a wheel that is made from the sdist and the library in FOLDER
# install.sh source PYTHON            installs a wheel, the sdist and the last commit, and lets each build Rust
# Each installed package then runs the main job, outside the checkout.
set -euo pipefail
checkout=$PWD python=$(command -v "$2")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH DISTKERN_LIBRARY
cp bindings/python/tests/main_job.py "$work"
"$python" -m hatchling build -t sdist -d "$work" >/dev/null 2>&1

if [ "$1" = prebuilt ]; then
    library=$(ls "$checkout/$3"/libdistkern.{so,dylib} 2>/dev/null || true)
    cd "$work"
    DISTKERN_LIBRARY=$library "$python" -m pip wheel --quiet --no-index --no-deps --no-build-isolation --no-cache-dir distkern-*.tar.gz
    "$python" -m pip install --quiet --root-user-action=ignore --no-index --no-deps --target site distkern-*.whl
    PYTHONPATH=site "$python" main_job.py "$work/site"
    exit
fi

"$python" -m pip wheel --quiet --no-deps --wheel-dir "$work" .
cd "$work"
for source in distkern-*.whl distkern-*.tar.gz "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"; do
    echo "pip install $source"
    "$python" -m venv --clear environment
    environment/bin/python -m pip install --quiet --no-cache-dir "$source"
    environment/bin/python main_job.py "$work/environment"
done
