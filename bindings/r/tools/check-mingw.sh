#!/bin/sh
# check-mingw.sh LIBRARY: builds the package's DLL with MinGW-w64, from a copy of the package in the current folder.
# This R's headers and list of exports stand in for those of R for Windows, so the DLL cannot be run.
set -eu
R_HOME=$(R RHOME)
export R_HOME
rm -f src/*.o
DISTKERN_STATIC_LIBRARY=$1 sh configure.win
cd src
{
    printf 'LIBRARY R.dll\nEXPORTS\n'
    nm --dynamic --defined-only --format=just-symbols "$R_HOME/lib/libR.so" | grep -v '^_'
} >R.def
"${CC%gcc}dlltool" --input-def R.def --output-lib libR.a
cat >Makefile <<'END'
SHLIB = distkern.dll
OBJECTS = $(patsubst %.c,%.o,$(wildcard *.c))
include Makevars.win
CPPFLAGS = $(PKG_CPPFLAGS) -isystem "$(R_INCLUDE)"
$(SHLIB): $(OBJECTS)
	$(CC) -shared -static-libgcc -Wl,--export-all-symbols,--exclude-libs,ALL -o $@ $^ $(PKG_LIBS) -L. -lR
END
make R_INCLUDE="$(Rscript -e 'cat(R.home("include"))')"
"${CC%gcc}objdump" -p distkern.dll | grep -w R_init_distkern
