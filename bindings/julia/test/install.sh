#!/bin/sh
# install.sh installed|source REGISTRY.toml, or install.sh prebuilt REGISTRY.toml LIBRARY
# Adds the package from a git URL into a new depot outside the checkout, and runs the main job there.
set -eu
unset DISTKERN_LIBRARY
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A repository of the working tree, so that changes are tested before they are committed.
mkdir -p "$work/distkern" "$work/project" "$work/depot/registries/Empty"
cp "$2" "$work/depot/registries/Empty"
git ls-files -z --cached --others --exclude-standard | tar -cf - --null --ignore-failed-read -T - | tar -xf - -C "$work/distkern"
commit() {
    git -C "$work/distkern" add --all
    git -C "$work/distkern" -c user.name=test -c user.email=test@example.org commit --quiet --message "$1"
}
git -C "$work/distkern" init --quiet --initial-branch main
commit "The source"
# A newer commit on another branch, with the same Julia package, must not be the one that is compiled.
git -C "$work/distkern" checkout --quiet -b other
echo 'compile_error!("the wrong branch");' >> "$work/distkern/src/lib.rs"
commit "Break the library"
git -C "$work/distkern" checkout --quiet main

if [ "$1" = installed ]; then
    "$MAKE" --no-print-directory install PREFIX="$work/prefix" > /dev/null
    expected="$work/prefix/"
    # Under ~/.local it must be found with no variable set, unless the system has one of its own.
    mkdir "$work/home"
    ln -s "$work/prefix" "$work/home/.local"
    HOME="$work/home" "$JULIA" --startup-file=no -e '
        using Libdl
        include("bindings/julia/src/native/locate.jl")
        installed_library() === nothing && error("found no library under ~/.local")'
else
    expected="$work/depot/packages/"
fi

cd "$work/project"
export JULIA_DEPOT_PATH="$work/depot:" JULIA_PKG_OFFLINE=true
DISTKERN_LIBRARY="${3:-}" PKG_CONFIG_PATH="$work/prefix/lib/pkgconfig" "$JULIA" --startup-file=no --project=. -e '
    using Pkg
    Pkg.add(url = ARGS[1], subdir = "bindings/julia")' "file://$work/distkern"
rm -rf "$work/distkern"
"$JULIA" --startup-file=no --project=. -e '
    using DistKern
    y = repeat([:narrow, :wide], 20)
    x = Bags([randn(100, 3) * (label == :wide ? 2 : 1) for label in y])
    model = fit_model(x[1:30], y[1:30]; encoder = fit_encoder(x))
    predict(model, x[31:40]) == y[31:40] || error("wrong predictions")
    library = realpath(DistKern.locate_library())
    startswith(library, realpath(ARGS[1])) || error("loaded $library, not a library under $(ARGS[1])")
    println("predicted with ", library)' "$expected"
