#!/usr/bin/env bash
# Installs into a folder outside the checkout, and runs the main job there as a user of C or C++ would.
set -uo pipefail
unset LD_LIBRARY_PATH MAKEFLAGS DESTDIR PREFIX LIBDIR
checkout=$PWD passed=0 failed=0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit
prefix=$work/prefix moved="$work/moved here"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

check() {
    (set -e; "$1") >log 2>&1
    # As the condition of an `if`, the subshell would ignore `set -e`.
    if (($? == 0)); then
        passed=$((passed + 1))
    else
        failed=$((failed + 1))
        echo "failed: $1" >&2
        cat log >&2
    fi
}

globals() { nm --extern-only --defined-only "$@" | awk 'NF == 3 { print $3 }' | sort; }
libraries_of() { readelf -d "$1" | grep -o 'libdistkern[.a-z0-9]*' || echo none; }

installs() {
    make -C "$checkout" install PREFIX="$prefix"
    test "$(libraries_of "$prefix/lib/libdistkern.so")" = libdistkern.so.1
    cp "$checkout/examples/c/demo.c" .
}

exports_just_the_abi() {
    globals --dynamic "$checkout/target/release/libdistkern.so" >abi
    grep -x dk_gram abi
    test -z "$(grep -v '^dk_' abi)"
    globals --dynamic "$prefix/lib/libdistkern.so.1" | diff abi -
    globals "$prefix/lib/libdistkern.a" | diff abi -
}

c_through_pkg_config() {
    $CC demo.c $(pkg-config --cflags --libs distkern) -lm -o demo
    test "$(libraries_of demo)" = libdistkern.so.1
    ./demo
}

c_static_beside_another_rust_library() {
    echo '#[no_mangle] pub extern "C" fn other() -> bool { std::panic::catch_unwind(|| panic!()).is_err() }' >other.rs
    echo '_Bool other(void); __attribute__((constructor)) static void run(void) { other(); }' >other.c
    (cd "$checkout" && rustc --crate-type staticlib "$work/other.rs" --out-dir "$work")
    $CC demo.c other.c libother.a $(pkg-config --static --cflags --libs distkern | sed 's/-ldistkern/-l:libdistkern.a/') -o demo
    test "$(libraries_of demo)" = none
    ./demo
}

cpp_through_cmake_after_a_move() {
    mv "$prefix" "$moved"
    cp -r "$checkout/bindings/cpp/example" .
    cmake -S example -B example/build -DCMAKE_PREFIX_PATH="$moved" -DCMAKE_CXX_STANDARD=11
    cmake --build example/build --parallel 2
    test "$(libraries_of example/build/with_shared)" = libdistkern.so.1
    test "$(libraries_of example/build/with_static)" = none
    example/build/with_shared
    example/build/with_static
}

c_through_cmake_from_a_staged_install() {
    local places=(DESTDIR="$work/stage" PREFIX="/opt/R&D tools" LIBDIR=lib/deeper)
    local staged="$work/stage/opt/R&D tools"
    make -C "$checkout" install "${places[@]}"
    eval "set -- $(PKG_CONFIG_PATH=$staged/lib/deeper/pkgconfig pkg-config --cflags distkern)"
    test "$1" = "-I/opt/R&D tools/include"
    cat >CMakeLists.txt <<'CMAKE'
cmake_minimum_required(VERSION 3.16)
project(demo LANGUAGES C)
set(folder "${distkern_DIR}")
find_package(distkern 999 QUIET)
if(distkern_FOUND)
  message(FATAL_ERROR "a later version was accepted")
endif()
find_package(distkern REQUIRED PATHS "${folder}" NO_DEFAULT_PATH)
add_executable(demo demo.c)
target_link_libraries(demo distkern::distkern m)
CMAKE
    cmake -B build -Ddistkern_DIR="$staged/lib/deeper/cmake/distkern"
    cmake --build build
    make -C "$checkout" uninstall "${places[@]}"
    test -z "$(find stage ! -type d)"
}

check installs
check exports_just_the_abi
check c_through_pkg_config
check c_static_beside_another_rust_library
check cpp_through_cmake_after_a_move
check c_through_cmake_from_a_staged_install
echo "install: $passed passed, $failed failed"
((failed == 0))
