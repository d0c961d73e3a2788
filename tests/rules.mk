.PHONY: fixtures abi-baseline lint-abi checked-library test-c-checked test-instruction-sets check-platforms test-valgrind test-old-x86 test-aarch64

# Writes tests/fixtures/vN for a new format version N. REPLACE=N first removes those of a version not yet released.
fixtures:
	$(if $(REPLACE),rm -r tests/fixtures/v$(REPLACE))
	$(CARGO) test --release --locked --test robustness -- --ignored write_the_fixtures

# Records the present interface as the released one.
abi-baseline: generated library
	CC="$(CC)" $(PYTHON) tests/abi/check.py $(BUILD)/libdistkern.so --record

lint: lint-abi
lint-abi: lint-generated library
	CC="$(CC)" $(PYTHON) tests/abi/check.py $(BUILD)/libdistkern.so
	CC="$(CC)" $(PYTHON) tests/abi/breakages.py $(BUILD)/libdistkern.so

# A vector instruction that is a function of its own was compiled outside its instruction set, and is many times as slow.
.PHONY: lint-inlining
lint: lint-inlining
lint-inlining: library
	@! nm -C $(wildcard $(BUILD)/libdistkern.so $(BUILD)/libdistkern.dylib) | grep core_arch | grep -vE 'zeroupper|xgetbv'

# The C suites again, against a library with debug assertions and overflow checks.
CHECKED := target/checked/release

# The dependencies take longest, so they start as copies. ndarray is built again, since its assertions guard C's matrices.
checked-library: library
	test -d $(CHECKED) || { mkdir -p $(CHECKED) && cp -Rp $(addprefix $(BUILD)/,.fingerprint build deps) $(CHECKED); }
	$(CARGO) rustc --release --locked --target-dir $(dir $(CHECKED)) --lib --crate-type cdylib \
	    --config profile.release.package.ndarray.debug-assertions=true -- -C debug-assertions -C overflow-checks -C opt-level=1 -C lto=off

$(CHECKED)/c/%: LINK := $(call link_to,$(CHECKED))
$(CHECKED)/c/%: %.c include/distkern.h checked-library
	$(COMPILE_C)

test: test-c-checked
test-c-checked: $(filter-out %/large_bags,$(C_SUITES:$(BUILD)/%=$(CHECKED)/%))
	@set -e; for suite in $^; do $$suite $(CHECKED); done

$(BUILD)/c/tests/c/unloading $(CHECKED)/c/tests/c/unloading: private LINK := -ldl -lm -pthread

# Blocks that are only possibly lost belong to threads that are still ending when the process exits.
# large_bags is left out, since its point is its size.
test-valgrind: $(filter-out %/large_bags,$(C_SUITES)) $(CPP_SUITES)
	@set -e; for suite in $^; do \
	    DISTKERN_TEST_VALGRIND=1 valgrind --quiet --error-exitcode=1 --fair-sched=try --leak-check=full \
	        --show-leak-kinds=definite,indirect --errors-for-leak-kinds=definite,indirect $$suite $(BUILD); \
	done

# test-rust runs on the widest instruction set, so this forces the narrower ones that the CPU has on the suites of the engine.
INSTRUCTION_SETS ?= $(if $(shell grep -sw avx512f /proc/cpuinfo),avx2) portable
test: test-instruction-sets
test-instruction-sets:
	set -e; for set in $(INSTRUCTION_SETS); do \
	    DISTKERN_TEST_INSTRUCTION_SET=$$set $(CARGO) test --release --locked --quiet \
	        --lib $(addprefix --test ,conformance comparisons counts landmarks robustness); \
	done

# faer and a few loops choose their own vector code, which only a CPU that lacks the wider sets can force.
X86_CPU ?= Nehalem
test-old-x86:
	CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="qemu-x86_64 -cpu $(X86_CPU)" \
	$(CARGO) test --release --locked $(or $(SUITES),--tests)

# The Rust suites on NEON. Needs Rust's aarch64 target, and Debian's gcc-aarch64-linux-gnu and qemu-user.
test-aarch64:
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" \
	$(CARGO) test --release --locked --target aarch64-unknown-linux-gnu $(or $(SUITES),--tests)

# Needs Rust's standard library for each target, but no linker or SDK.
PLATFORMS ?= x86_64-pc-windows-msvc aarch64-apple-darwin
check-platforms:
	$(CARGO) clippy --locked --all-targets $(addprefix --target ,$(PLATFORMS)) -- -D warnings
