JULIA ?= julia

# A depot of our own, whose empty registry keeps Pkg off the network. The package needs only standard libraries.
JULIA_DEPOT := $(abspath target/julia)
JULIA_REGISTRY := $(JULIA_DEPOT)/registries/Empty/Registry.toml
RUN_JULIA := JULIA_DEPOT_PATH="$(JULIA_DEPOT):" JULIA_PKG_OFFLINE=true JULIA_PKG_PRECOMPILE_AUTO=0 $(JULIA) --startup-file=no
# The flags under which test-julia runs. With any others, the package would be precompiled again.
CHECKED_JULIA := $(RUN_JULIA) --check-bounds=yes -O0

.PHONY: test-julia test-julia-extensions test-julia-newest test-julia-install test-julia-source bench-julia lint-julia

$(JULIA_REGISTRY):
	@mkdir -p $(@D)
	@printf 'name = "Empty"\nuuid = "6d1b0c0e-52a7-4b53-9d57-3f6f0a1c7e42"\n[packages]\n' > $@

test: test-julia test-julia-install

# From 1.12 on, calls take another way into the library. This needs a second Julia, so it runs only if one is named.
ifdef JULIA_NEWEST
test: test-julia-newest
test-julia-newest:
	$(MAKE) --no-print-directory test-julia JULIA="$(JULIA_NEWEST)" SUITES=runtime
endif

# The package spells out each function, except the four that it derives from a kind of handle, which it must then make.
lint: lint-julia
lint-julia:
	@missing=$$(for name in $$(sed -n 's/^[a-z].*[ *]\(dk_[a-z0-9_]*\)(.*/\1/p' include/distkern.h); do \
	    kind=$$(echo $$name | sed -nE 's/^dk_([a-z]+)_(free|describe|to_bytes|from_bytes)$$/\1/p'); \
	    grep -rqE ":$$name\b|(create|compute_new)\(:$$kind," bindings/julia/src bindings/julia/ext || echo $$name; done); \
	test -z "$$missing" || { echo "bindings/julia does not bind:" $$missing >&2; exit 1; }

ifeq ($(shell command -v $(JULIA)),)
test-julia test-julia-extensions test-julia-install test-julia-source bench-julia:
	@$(call skip,$@,$(JULIA))
else
# Optimising a suite takes longer than running it.
test-julia: library $(JULIA_REGISTRY)
	$(RUN_JULIA) -e 'using Pkg; Pkg.activate(temp = true); Pkg.develop(path = "bindings/julia")' \
	    -e 'Pkg.test("DistKern"; test_args = ARGS, julia_args = ["-O0"])' $(SUITES)

# `Pkg.test` hides the user's own environment, which is where the packages that these suites need would be.
test-julia-extensions: library
	$(JULIA) --startup-file=no --project=bindings/julia bindings/julia/test/runtests.jl tables chain_rules mlj

# Pkg.add from a local git URL, with the library installed under a temporary prefix.
test-julia-install: library $(JULIA_REGISTRY)
	@if ! git rev-parse >/dev/null 2>&1; then $(call skip,$@,a git checkout); \
	elif ! command -v pkg-config >/dev/null; then $(call skip,$@,pkg-config); \
	else JULIA="$(JULIA)" MAKE="$(MAKE)" bindings/julia/test/install.sh installed $(JULIA_REGISTRY); fi

# The same with no library, so that the package compiles one. A cold Rust build is too slow for `make test`.
test-julia-source: $(JULIA_REGISTRY)
	JULIA="$(JULIA)" bindings/julia/test/install.sh source $(JULIA_REGISTRY)

bench-julia: $(BUILD)/c/benches/gram $(JULIA_REGISTRY)
	$(RUN_JULIA) --project=bindings/julia benches/julia/gram.jl $<
endif
