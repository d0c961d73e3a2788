# Libraries and wheels for every platform, cross-built on x86-64 Linux. packaging/README.md says what they need.
DIST_TARGETS ?= x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu x86_64-pc-windows-gnu aarch64-apple-darwin x86_64-apple-darwin
DIST_TOOLS := $(abspath target/dist-tools)
WITH_DIST_TOOLS := PATH="$(DIST_TOOLS)/rust/bin:$(DIST_TOOLS)/python/bin:$$PATH" CARGO_TARGET_DIR=target/cross
OLDEST_GLIBC := 2.17
OLDEST_MACOS := 11.0

WINDOWS := x86_64-pc-windows-gnu
MINGW_CC ?= x86_64-w64-mingw32-gcc
# $(call cargo_for_windows,COMMAND). conda-forge has no standard library for this target, so Cargo builds it.
cargo_for_windows = $(WITH_DIST_TOOLS) RUSTC_BOOTSTRAP=1 CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER=$(MINGW_CC) \
    cargo $(1) --release --locked -Zbuild-std --target $(WINDOWS)
ZIGBUILD := $(WITH_DIST_TOOLS) cargo-zigbuild rustc --release --locked --lib

.PHONY: dist test-dist FORCE

$(DIST_TOOLS)/installed: packaging/dist/tools.sh
	$< $(@D)
	touch $@

# These are patterns, which cannot be .PHONY.
cross-%-linux-gnu: $(DIST_TOOLS)/installed FORCE
	$(ZIGBUILD) --target $*-linux-gnu.$(OLDEST_GLIBC)

# Without an install name, a program would look for the library in the folder where it was built.
cross-%-darwin: $(DIST_TOOLS)/installed FORCE
	MACOSX_DEPLOYMENT_TARGET=$(OLDEST_MACOS) $(ZIGBUILD) --target $*-darwin -- \
	    -Clink-arg=-Wl,-install_name,@rpath/libdistkern.dylib

cross-$(WINDOWS): $(DIST_TOOLS)/installed FORCE
	@command -v $(MINGW_CC) >/dev/null || { echo "Building for Windows needs MinGW-w64's $(MINGW_CC)." >&2; exit 1; }
	$(call cargo_for_windows,build) --lib

dist: $(addprefix dist-,$(DIST_TARGETS))
dist-%: cross-%
	$(WITH_DIST_TOOLS) python packaging/dist/pack.py $* target/cross/$*/release target/dist --glibc $(OLDEST_GLIBC)

$(DIST_TOOLS)/glibc: | $(DIST_TOOLS)/installed
	micromamba create -y -q -p $@ -c conda-forge sysroot_linux-64=$(OLDEST_GLIBC)

test-dist: r-tarball $(DIST_TOOLS)/glibc $(JULIA_REGISTRY)
	TEST_PYTHON="$$(command -v $(TEST_PYTHON))" JULIA="$$(command -v $(JULIA))" $(WITH_DIST_TOOLS) packaging/tests/dist.sh \
	    $(DIST_TOOLS)/glibc/x86_64-conda-linux-gnu/sysroot "$(R_TARBALL)" $(JULIA_REGISTRY)
