# Runs the code blocks of the manual: a program for each page and language. See extract.awk.
MANUAL := $(BUILD)/manual
# $(call examples_in,LANGUAGE) has a name such as $(MANUAL)/docs/r for each page with such a block.
examples_in = $(patsubst %.md,$(MANUAL)/%,$(shell grep -liE '^```($(1))( |$$)' README.md docs/*.md docs/*/*.md))
# $(call extract,LANGUAGE) writes the target from its page.
extract = mkdir -p $(@D) && awk -v language=$(1) -f tests/manual/extract.awk $< >$@.new && mv $@.new $@
# $(call run_each,COMMAND,PROGRAMS) runs each in an empty folder, and shows its output only if it fails.
run_each = set -e; for program in $(abspath $(2)); do \
    rm -rf $$program.out; mkdir $$program.out; \
    (cd $$program.out && $(1) $$program >log 2>&1) || { cat $$program.out/log; echo "failed: $$program"; exit 1; }; \
    echo "ran $${program\#$(abspath $(MANUAL))/}"; done
# An example need not use all that it declares.
MANUAL_FLAGS := $(filter-out -Wshadow,$(WARNINGS)) -Wno-unused -Wno-unused-parameter -Iinclude -Itests/manual

C_EXAMPLES := $(addsuffix -c,$(call examples_in,c))
CPP_EXAMPLES := $(addsuffix -cpp,$(call examples_in,cpp|c\+\+))
R_EXAMPLES := $(addsuffix .R,$(call examples_in,r))
JULIA_EXAMPLES := $(addsuffix .jl,$(call examples_in,julia|jl))
PYTHON_EXAMPLES := $(addsuffix -page.py,$(call examples_in,python|py))

.PHONY: test-manual test-manual-c test-manual-cpp test-manual-r test-manual-julia test-manual-python r-examples figures lint-links
.PRECIOUS: $(MANUAL)/%.c $(MANUAL)/%.cpp

$(MANUAL)/%.c: %.md tests/manual/extract.awk
	@$(call extract,c)
$(MANUAL)/%.cpp: %.md tests/manual/extract.awk
	@$(call extract,cpp)
$(MANUAL)/%.R: %.md tests/manual/extract.awk
	@$(call extract,r)
$(MANUAL)/%.jl: %.md tests/manual/extract.awk
	@$(call extract,julia)
$(MANUAL)/%-page.py: %.md tests/manual/extract.awk
	@$(call extract,python)

$(MANUAL)/%-c: $(MANUAL)/%.c tests/manual/prelude.h include/distkern.h | library
	$(CC) -std=c11 $(MANUAL_FLAGS) $< -o $@ $(LINK)
$(MANUAL)/%-cpp: $(MANUAL)/%.cpp tests/manual/prelude.hpp include/distkern.h $(CPP_HEADERS) | library
	$(CXX) -std=c++17 $(MANUAL_FLAGS) -I$(CPP_INCLUDE) $(EIGEN) $< -o $@ $(LINK)

test: test-manual
test-manual: test-manual-c test-manual-cpp test-manual-r test-manual-julia test-manual-python

test-manual-c: $(C_EXAMPLES)
	@$(call run_each,,$^)

test-manual-cpp: $(if $(EIGEN),$(CPP_EXAMPLES))
	@$(if $(EIGEN),$(call run_each,,$^),$(call skip,$@,Eigen 3.4))

test-manual-r:
	+@$(call with_r,nlme Matrix SingleCellExperiment survival,r-examples)

r-examples: $(R_EXAMPLES) r-library
	@$(call run_each,$(RSCRIPT),$(R_EXAMPLES))

test-manual-julia: $(JULIA_EXAMPLES) $(JULIA_REGISTRY) library
	@$(if $(HAS_JULIA),$(call run_each,$(CHECKED_JULIA) --project=$(abspath bindings/julia),$(JULIA_EXAMPLES)),$(call skip,$@,Julia))

test-manual-python: $(PYTHON_EXAMPLES) library
	@$(call with_python,$(PYTHON_EXTRAS),$(call run_each,$(WITH_PACKAGE) MPLBACKEND=agg $(TEST_PYTHON),$(PYTHON_EXAMPLES)))

# Redraws the guide's pictures from its own code: each page's from R, and the study's from Python too.
FIGURES := $(abspath docs/figures)
DRAW_R := $(RSCRIPT) $(abspath tests/manual/draw.R) $(FIGURES)
DRAW_PYTHON := $(WITH_PACKAGE) MPLBACKEND=agg $(TEST_PYTHON) $(abspath tests/manual/draw.py) $(FIGURES)/study-python.png
GUIDE_EXAMPLES := $(filter $(MANUAL)/docs/guide/%,$(R_EXAMPLES))

figures: $(GUIDE_EXAMPLES) $(MANUAL)/docs/guide/study-page.py r-library
	@$(call run_each,$(DRAW_R),$(GUIDE_EXAMPLES))
	@$(call run_each,$(DRAW_PYTHON),$(MANUAL)/docs/guide/study-page.py)

lint: lint-links
lint-links:
	$(PYTHON) tests/check_links.py
