CARGO ?= cargo
CBINDGEN ?= cbindgen
PYTHON ?= python3
CFLAGS ?= -O2
CXXFLAGS ?= -O2

BUILD := target/release
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Werror
link_to = -L$(1) -ldistkern -Wl,-rpath,$(abspath $(1)) -lm -pthread
LINK := $(call link_to,$(BUILD))
COMPILE_C = mkdir -p $(@D) && $(CC) -std=c11 $(WARNINGS) $(CFLAGS) -Iinclude $< -o $@ $(LINK)

.PHONY: library demo evaluate reproduce study bench bench-counts fresh-generated generated test test-rust test-c lint lint-rust lint-layers lint-generated lint-python clean

library:
	$(CARGO) build --release --locked

$(BUILD)/c/%: %.c include/distkern.h library
	$(COMPILE_C)

demo: $(BUILD)/c/examples/c/demo
	$< $(BUILD)/demo.safetensors

# docs/evaluating.md describes the variables. The shell expands the options, since kernels hold parentheses.
evaluate:
	@test -n "$$DATA" || { echo 'usage: make evaluate DATA="folder ..."' >&2; exit 2; }
	@$(CARGO) run --release --locked --quiet --example evaluate -- \
	    --options "$$OPTIONS" --encoder-options "$$ENCODER_OPTIONS" $(if $(filter-out 0,$(ENCODER)),--encoder) \
	    $(if $(FEW),--few "$(FEW)") $(if $(filter-out 0,$(FOREST)),--forest "$(PYTHON)") $(DATA)

reproduce:
	@test -n "$(DATA)" || { echo "usage: make reproduce DATA=folder [PARTS=...]" >&2; exit 2; }
	$(CARGO) run --release --locked --quiet --example reproduce -- "$(DATA)" docs/figures $(PARTS)

study:
	$(CARGO) run --release --locked --quiet --example study -- $(PARTS)

bench: library
	$(PYTHON) benches/compare.py $(if $(DATA),--data "$(DATA)") $(ARGS)
	$(if $(ARGS),,@$(MAKE) --no-print-directory bench-features)

bench-counts: library
	$(PYTHON) benches/counts.py "$(DATA)"

# Makes the header and the page of options in the build folder, since other targets may be reading the committed ones.
# A context is never const in the C ABI, which cbindgen cannot be told.
FRESH := $(BUILD)/generated
fresh-generated:
	@mkdir -p $(FRESH)
	$(CBINDGEN) --quiet --config cbindgen.toml --output $(FRESH)/cbindgen.h src/lib.rs
	sed 's/const dk_context/dk_context/' $(FRESH)/cbindgen.h > $(FRESH)/distkern.h
	$(CARGO) run --release --locked --quiet --example print_options > $(FRESH)/options.md

generated: fresh-generated
	cp $(FRESH)/distkern.h include/
	cp $(FRESH)/options.md docs/

test: test-rust test-c demo

test-rust:
	$(CARGO) test --release --locked --tests --example evaluate
	$(CARGO) test --release --locked --doc

C_SUITES := $(patsubst %.c,$(BUILD)/c/%,$(wildcard tests/c/*.c))

test-c: $(C_SUITES)
	@set -e; for suite in $^; do $$suite $(BUILD); done

lint: lint-rust lint-layers lint-generated lint-python

lint-generated: fresh-generated
	@diff -u include/distkern.h $(FRESH)/distkern.h && diff -u docs/options.md $(FRESH)/options.md || \
	    { echo "a generated file is stale: run make generated" >&2; exit 1; }

lint-rust:
	$(CARGO) fmt --check
	$(CARGO) clippy --release --locked --workspace --all-targets -- -D warnings

lint-layers:
	$(PYTHON) tests/check_layers.py

lint-python:
	$(PYTHON) -m ruff check
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m mypy

clean:
	$(CARGO) clean

# Each part adds its own targets, and its own prerequisites of `test` and `lint`.
include $(wildcard benches/rules.mk bindings/*/rules.mk fuzz/rules.mk kernels/rules.mk packaging/rules.mk tests/rules.mk)
