# The Windows build's suites, under wine. packaging/README.md says what they need.
WINE_BUILD := target/cross/$(WINDOWS)/release
WINE_HOME := $(abspath target/wine)
WITH_WINE := WINEPREFIX="$(WINE_HOME)/prefix" WINEDEBUG=-all
WINE_READY := $(WINE_HOME)/prefix/drive_c/windows/system32/bcryptprimitives.dll
WINE_PYTHON := $(WINE_HOME)/python/python.exe
WINE_SUITES := $(patsubst tests/c/%.c,$(WINE_BUILD)/%.exe,$(wildcard tests/c/*.c))

.PHONY: test-wine test-wine-rust test-wine-c test-wine-python r-check-mingw

test-wine: test-wine-c test-wine-python test-wine-rust

$(WINE_READY): packaging/wine/bcryptprimitives.c
	mkdir -p "$(WINE_HOME)"
	$(WITH_WINE) WINEDLLOVERRIDES='mscoree,mshtml=' wineboot --init
	$(MINGW_CC) -std=c11 $(WARNINGS) -shared $< -o "$@" -ladvapi32

# With the standard library built from source, a test build and a plain one in the same folder undo each other.
test-wine-rust: $(DIST_TOOLS)/installed $(WINE_READY)
	$(WITH_WINE) CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine $(call cargo_for_windows,test) --no-fail-fast \
	    --target-dir "$(WINE_HOME)/cargo" $(or $(SUITES),--tests)

# Windows finds distkern.dll beside the program. The demo is linked statically, as the R package is.
WINE_LINK := $(WINE_BUILD)/libdistkern.dll.a -pthread
$(WINE_BUILD)/unloading.exe: WINE_LINK := -pthread
$(WINE_BUILD)/demo.exe: WINE_LINK := $(WINE_BUILD)/libdistkern.a -lws2_32 -luserenv -lntdll -ldbghelp
COMPILE_FOR_WINE = $(MINGW_CC) -std=c11 $(WARNINGS) $(CFLAGS) -Iinclude $< -o $@ -static $(WINE_LINK)
$(WINE_BUILD)/%.exe: tests/c/%.c cross-$(WINDOWS)
	$(COMPILE_FOR_WINE)
$(WINE_BUILD)/demo.exe: examples/c/demo.c cross-$(WINDOWS)
	$(COMPILE_FOR_WINE)

test-wine-c: $(WINE_SUITES) $(WINE_BUILD)/demo.exe $(WINE_READY)
	@set -e; for suite in $(WINE_SUITES); do $(WITH_WINE) wine $$suite $(WINE_BUILD); done
	$(WITH_WINE) wine $(WINE_BUILD)/demo.exe $(WINE_BUILD)/demo.safetensors

$(WINE_PYTHON):
	CONDA_OVERRIDE_WIN=10 micromamba create -y -q -p "$(@D)" --platform win-64 -c conda-forge python=3.11

# Under wine, Python cannot start with a plain file as a standard stream, so each is a pipe.
# NumPy needs more of the C runtime than wine 8 has, so it gets the one that came with Python.
test-wine-python: dist-$(WINDOWS) $(WINE_PYTHON) $(WINE_READY)
	rm -rf "$(WINE_HOME)/site"
	$(WITH_DIST_TOOLS) python -m pip install --quiet --no-compile --only-binary=:all: --platform win_amd64 \
	    --python-version 3.11 --target "$(WINE_HOME)/site" target/dist/distkern-*-win_amd64.whl
	cd "$(WINE_HOME)" && $(WITH_WINE) WINEDLLOVERRIDES=ucrtbase=n PYTHONPATH=site \
	    bash -o pipefail -c ': | wine "$$@" 2>&1 | cat' - "$(WINE_PYTHON)" "$(CURDIR)/bindings/python/tests/main_job.py" site

r-check-mingw: cross-$(WINDOWS)
	$(call r_stage,$(R_BUILD)/mingw) && CC=$(MINGW_CC) CFLAGS="-std=c11 $(WARNINGS) $(CFLAGS)" \
	    sh tools/check-mingw.sh "$(abspath $(WINE_BUILD))/libdistkern.a"
