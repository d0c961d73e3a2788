FUZZ_SECONDS ?= 600
FUZZER := target/fuzz/release/distkern-fuzz

.PHONY: fuzzer fuzz fuzz-loader fuzz-options

# The library's lock file chooses the versions that the two share.
fuzzer:
	cp Cargo.lock fuzz/
	RUSTC_WRAPPER="$(abspath fuzz/instrument.sh)" $(CARGO) build --release --manifest-path fuzz/Cargo.toml --target-dir target/fuzz

fuzz: fuzz-loader fuzz-options

fuzz-loader: FUZZ_INPUTS := -max_len=16384 -mutate_depth=1 $(wildcard tests/fixtures/v*)
fuzz-options: FUZZ_INPUTS := -max_len=400

# An input that fails is left in target/fuzz. To try it again, give its path to the fuzzer, with DISTKERN_FUZZ set.
fuzz-loader fuzz-options: fuzz-%: fuzzer
	@mkdir -p target/fuzz/$*
	DISTKERN_FUZZ=$* $(FUZZER) -max_total_time=$(FUZZ_SECONDS) -timeout=10 -rss_limit_mb=2048 -print_final_stats=1 \
	    -artifact_prefix=target/fuzz/$*- target/fuzz/$* $(FUZZ_INPUTS)
