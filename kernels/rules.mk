# A folder made by: pip install --no-deps --target FOLDER -r kernels/requirements.txt
CUDA_TOOLS ?= target/cuda-tools
NVRTC := $(CUDA_TOOLS)/nvidia/cuda_nvrtc/lib/libnvrtc.so.12
BUNDLE := target/gpu-bundle.tar.gz
EMULATOR := $(BUILD)/emulator/libcuda.so
EMULATED := LD_LIBRARY_PATH="$(abspath $(dir $(EMULATOR)))" DISTKERN_TEST_DEVICE=cuda

.PHONY: ptx test-ptx test-cuda gpu-counts gpu-bundle test-gpu-bundle

ptx:
	$(PYTHON) kernels/build_ptx.py $(NVRTC) kernels/distkern.ptx

test: test-ptx test-cuda gpu-counts test-gpu-bundle

test-ptx:
ifeq ($(wildcard $(NVRTC)),)
	@echo "$@: skipped, since NVRTC is not in $(CUDA_TOOLS)"; test "$(REQUIRE_ALL)" != 1
else
	@mkdir -p $(BUILD)/ptx
	$(PYTHON) kernels/build_ptx.py $(NVRTC) $(BUILD)/ptx/distkern.ptx
	@test "$$(head -n 1 kernels/distkern.ptx)" = "$$(head -n 1 $(BUILD)/ptx/distkern.ptx)" || \
	    { echo "the PTX is stale: run make ptx" >&2; exit 1; }
	PATH="$(abspath $(CUDA_TOOLS))/nvidia/cu13/bin:$$PATH" kernels/check_ptx.sh kernels/distkern.ptx $(BUILD)/ptx
	@$(PYTHON) kernels/count_instructions.py $(BUILD)/ptx/*.sass
endif

# The fibers jump between stacks, which the two hardening features take for an attack.
# The emulator runs only where it is built, so it may use this CPU's vectors, but it must not fuse what the kernels do not.
$(EMULATOR): $(wildcard tests/emulator/* kernels/*.cu kernels/*.cuh kernels/*.inc)
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(WARNINGS) -O2 -march=native -ffp-contract=off -U_FORTIFY_SOURCE -fcf-protection=none \
	    -fno-strict-aliasing -fPIC -shared -Wl,-Bsymbolic tests/emulator/driver.cpp -o $@ -ldl -pthread

$(BUILD)/c/tests/gpu/host $(BUILD)/c/tests/gpu/counts: private LINK += -ldl

ifeq ($(shell uname -s),Linux)
test-cuda: $(EMULATOR) $(BUILD)/c/tests/gpu/host
	$(EMULATED) $(CARGO) test --release --locked --test conformance --test gpu --test comparisons -- --include-ignored
	$(EMULATED) $(CARGO) test --release --locked --test counts -- --skip topics --skip many_items
	$(EMULATED) $(CARGO) test --release --locked --test model -- inputs:: saving::a_loaded_model
	$(EMULATED) $(CARGO) test --release --locked --test landmarks -- few_or_identical many_small_bags saving_threads
	$(EMULATED) $(CARGO) test --release --locked --lib -- encoder:: landmarks::
	$(EMULATED) $(BUILD)/c/tests/gpu/host

gpu-counts: $(EMULATOR) $(BUILD)/c/tests/gpu/counts test-ptx
	@echo; $(EMULATED) $(BUILD)/c/tests/gpu/counts

# Outside the checkout, so that nothing in it can stand in for what the bundle lacks.
test-gpu-bundle: $(EMULATOR) gpu-bundle
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && tar -xzf $(BUNDLE) -C "$$folder" && cd "$$folder" && \
	    $(EMULATED) PYTHONPATH= PYTHON="$(TEST_PYTHON)" gpu-bundle/run.sh rehearse $(or $(ARGS),--peers PyTorch)
else
test-cuda gpu-counts test-gpu-bundle:
	@echo "$@: skipped, since the emulator needs Linux"; test "$(REQUIRE_ALL)" != 1
endif

gpu-bundle: library $(BUILD)/c/tests/gpu/host
	$(PYTHON) benches/gpu/make_bundle.py --cargo "$(CARGO)" $(BUILD) $(BUNDLE)
