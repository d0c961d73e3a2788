#!/usr/bin/env bash
# What `make install` runs, from the checkout's root: install.sh BUILD PREFIX LIBDIR, with LIBDIR inside PREFIX.
#
# Both libraries are made here from Cargo's static one. Cargo's shared library stays without a soname, so
# programs linked in the checkout find it under its own name.
set -euo pipefail
umask 022

refuse() {
    echo "make install: $1" >&2
    exit 1
}

archive=$1/libdistkern.a libdir=$3
[[ $(uname) != Darwin ]] || refuse "this needs an ELF system such as Linux; use the libraries in $1"
[[ -f $archive ]] || refuse "$archive is missing; run make first"
[[ $libdir != /* ]] || refuse "LIBDIR is a folder inside PREFIX, such as lib64, not $libdir"
# A shell such as dash passes on the tilde of PREFIX=~/.local as it is.
prefix=$(realpath --canonicalize-missing --no-symlinks "${2/#\~\//$HOME/}")
root=${DESTDIR:-}$prefix
soname=libdistkern.so.1
system_libraries=(pthread dl m)
read -ra compiler <<<"${CC:-cc}"
read -ra link_flags <<<"${LDFLAGS:-}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# One object in which only the ABI is global, so that it cannot clash with another library's copy of Rust's runtime.
sed -n 's/^[a-z].*[ *]\(dk_[a-z0-9_]*\)(.*/\1/p' include/distkern.h >"$work/exports"
mapfile -t roots < <(sed 's/^/-Wl,--require-defined=/' "$work/exports")
"${compiler[@]}" -r -nostdlib -Wl,--gc-sections,--force-group-allocation "${roots[@]}" "$archive" -o "$work/distkern.o"
objcopy --keep-global-symbols="$work/exports" --strip-debug --remove-section='.llvm*' "$work/distkern.o"
ar crsD "$work/libdistkern.a" "$work/distkern.o"
# nodelete: a freed context's threads may still be ending when the host unloads the library.
"${compiler[@]}" -shared "$work/distkern.o" -o "$work/$soname" "${link_flags[@]}" \
    "-Wl,-soname,$soname,--gc-sections,--as-needed,-Bsymbolic,-z,defs,-z,relro,-z,now,-z,nodelete" \
    "${system_libraries[@]/#/-l}"

# The loader finds /usr by itself; elsewhere an rpath spares the user LD_LIBRARY_PATH and ldconfig.
rpath=' -Wl,-rpath,${libdir}'
[[ $prefix != /usr ]] || rpath=
declare -A values=(
    [VERSION]=$(sed -n '0,/^version = /s/^version = "\(.*\)"/\1/p' Cargo.toml)
    [PREFIX]=$(sed 's/[ #"'\''\\]/\\&/g' <<<"$prefix")
    [LIBDIR]=$libdir
    [UP_TO_PREFIX]=$(realpath --canonicalize-missing --no-symlinks --relative-to="/$libdir/cmake/distkern" /)
    [SONAME]=$soname
    [RPATH]=$rpath
    [SYSTEM_LIBRARIES]=${system_libraries[*]/#/-l}
)
for template in packaging/*.in; do
    text=$(<"$template")
    for name in "${!values[@]}"; do
        text=${text//"@$name@"/"${values[$name]}"}
    done
    printf '%s\n' "$text" >"$work/$(basename "$template" .in)"
done

install -D -m 644 -t "$root/include" include/distkern.h bindings/cpp/include/distkern.hpp
install -D -m 644 -t "$root/include/distkern" bindings/cpp/include/distkern/*.hpp
install -D -m 755 -t "$root/$libdir" "$work/$soname"
ln -sf "$soname" "$root/$libdir/libdistkern.so"
install -D -m 644 -t "$root/$libdir" "$work/libdistkern.a"
install -D -m 644 -t "$root/$libdir/pkgconfig" "$work/distkern.pc"
install -D -m 644 -t "$root/$libdir/cmake/distkern" "$work"/*.cmake
install -D -m 644 -t "$root/share/licenses/distkern" LICENSE
echo "installed distkern ${values[VERSION]} in $root"
