PYTHON_BENCHES := bench-python-gram bench-python-pertpy bench-python-torch
.PHONY: bench-features bench-forest bench-release bench-landmarks bench-large-fit bench-tolerance $(PYTHON_BENCHES)

bench bench-counts bench-features bench-forest bench-release bench-landmarks bench-large-fit bench-tolerance $(PYTHON_BENCHES): \
	export PYTHONPATH := $(abspath benches):$(abspath bindings/python)

bench-python-gram: $(BUILD)/c/benches/gram
	$(PYTHON) benches/overhead.py $<

# Needs pertpy 1.4 or later, which needs Python 3.12 or later.
bench-python-pertpy: library
	$(PYTHON) benches/energy.py $(ARGS)

bench-python-torch: library
	$(PYTHON) benches/torch_step.py

bench-landmarks: library
	$(PYTHON) benches/landmarks.py $(ARGS)

bench-tolerance: library
	$(PYTHON) benches/tolerance.py $(if $(DATA),--data $(DATA)) $(ARGS)

bench-large-fit: library
	$(PYTHON) benches/large_fit.py $(ARGS)

bench-forest: library
	$(PYTHON) benches/jobs.py $(DATA)

# RELEASE is the folder of another built copy of the project, whose jobs are then timed too.
against_release = $(CC) -std=c11 $(CFLAGS) -I$(RELEASE)/include benches/$(<F).c -o $<_release $(call link_to,$(RELEASE)/$(BUILD))
bench-release: $(BUILD)/c/benches/jobs
	$(against_release)
	$(PYTHON) benches/jobs.py $(DATA) --programs $< $<_release

.PHONY: bench-wide bench-reader
bench-wide: $(BUILD)/c/benches/large_data
	$< wide $(or $(SHAPE),100 10000 1024)
	$(if $(RELEASE),$(against_release))
	$(if $(RELEASE),$<_release wide $(or $(SHAPE),100 10000 1024))

# The second run holds all the points in memory.
bench-reader: $(BUILD)/c/benches/large_data
	$< reader $(or $(SHAPE),500 100000 32) $(or $(CAP_MB),1500)
	$< memory $(or $(SHAPE),500 100000 32)

# A language that is not installed is left out.
WITH_R := $(shell command -v Rscript)
WITH_JULIA := $(shell command -v $(or $(JULIA),julia))
FEATURES_BENCH = $(PYTHON) -m features --c $(BUILD)/c/benches/features \
	$(if $(WITH_R),--r '$(RSCRIPT) benches/r/features.R') \
	$(if $(WITH_JULIA),--julia '$(RUN_JULIA) --project=bindings/julia benches/julia/features.jl')

bench-features: $(BUILD)/c/benches/features $(if $(WITH_R),r-library)
	@$(FEATURES_BENCH) $(ARGS)
