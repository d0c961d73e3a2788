R_PACKAGE := bindings/r
R_BUILD := $(abspath $(BUILD))/r
R_TARBALL_NAME := distkern_$(shell sed -n 's/^Version: //p' $(R_PACKAGE)/DESCRIPTION).tar.gz
R_TARBALL := $(R_BUILD)/$(R_TARBALL_NAME)
RSCRIPT := R_LIBS="$(R_BUILD)/library" Rscript
# Spares R CMD build and R CMD check a cold build of the Rust source.
R_PREBUILT := DISTKERN_STATIC_LIBRARY="$(abspath $(BUILD))/libdistkern.a"

# $(call with_r,PACKAGES,TARGET) makes TARGET if R has the packages.
with_r = if Rscript -e 'for (name in commandArgs(TRUE)) find.package(name)' $(1) >/dev/null 2>&1; then \
	$(MAKE) --no-print-directory $(2); \
	else echo "$@: skipped, since it needs R with $(1)"; test "$(REQUIRE_ALL)" != 1; fi

.PHONY: r-library r-manual r-tarball r-check r-check-cran r-lint test-r lint-r test-r-install bench-r bench-r-cohort

test: test-r
lint: lint-r

test-r:
	+@$(call with_r,testthat knitr rmarkdown kernlab Matrix nlme bit64 data.table tibble dplyr survival \
		generics ggplot2 vegan SingleCellExperiment SeuratObject phyloseq,r-check)

lint-r:
	+@$(call with_r,lintr,r-lint)

# Installs the package into the build folder.
r-library: $(R_BUILD)/installed
$(BUILD)/libdistkern.a: library ;
$(R_BUILD)/installed: $(BUILD)/libdistkern.a include/distkern.h $(wildcard $(addprefix $(R_PACKAGE)/,DESCRIPTION NAMESPACE R/* man/* src/*.[ch]))
	@mkdir -p "$(R_BUILD)/library"
	R CMD INSTALL --library="$(R_BUILD)/library" $(R_PACKAGE)
	@touch $@

# Rewrites NAMESPACE and man/ from the comments in R/.
r-manual:
	Rscript -e 'roxygen2::roxygenise("$(R_PACKAGE)", load_code = "source")'

# $(call r_stage,FOLDER) copies the package and the Rust source into FOLDER/distkern.
r_stage = rm -rf "$(1)/distkern" && mkdir -p "$(1)" && cp -R $(R_PACKAGE) "$(1)/distkern" && \
	cd "$(1)/distkern" && Rscript tools/core.R "$(CURDIR)"

r-tarball: library
	$(call r_stage,$(R_BUILD))
	$(PYTHON) packaging/dist/vendor.py "$(R_BUILD)/distkern"
	cd "$(R_BUILD)" && $(R_PREBUILT) R CMD build distkern

# This tarball has no crates, since packing them is slow and the check does not compile them.
r-check: library
	$(call r_stage,$(R_BUILD)/check)
	cd "$(R_BUILD)/check" && $(R_PREBUILT) R CMD build distkern
	$(R_PREBUILT) sh $(R_PACKAGE)/tools/check-tarball.sh "$(R_BUILD)/check/$(R_TARBALL_NAME)" $(BUILD)/libdistkern.d

# CRAN's check of the whole tarball, by the R in the folder CRAN_R or else on PATH. It makes a cold Rust build.
r-check-cran: r-tarball
	PATH="$(if $(CRAN_R),$(abspath $(CRAN_R)):)$$PATH" sh $(R_PACKAGE)/tools/check-cran.sh "$(R_TARBALL)" $(ARGS)

# lintr looks names up in the installed package.
r-lint: r-library
	$(CC) -std=c11 $(WARNINGS) -fsyntax-only -DR_NO_REMAP -Iinclude \
		-isystem "$$(Rscript -e 'cat(R.home("include"))')" $(R_PACKAGE)/src/*.c
	CC="$(CC)" sh $(R_PACKAGE)/tools/check-bound.sh include/distkern.h $(R_PACKAGE)/src/*.o
	$(RSCRIPT) -e 'options(lintr.linter_file = normalizePath("$(R_PACKAGE)/.lintr"))' \
		-e 'found <- c(lintr::lint_package("$(R_PACKAGE)"), lintr::lint_dir("benches/r"))' \
		-e 'for (lint in found) print(lint); quit(status = length(found) > 0)'

# Installs from the tarball and from the last commit's git URL: two cold builds of the Rust source.
test-r-install: r-tarball
	DISTKERN_STATIC_LIBRARY= sh $(R_PACKAGE)/tools/check-installs.sh "$(R_TARBALL)" "$(CURDIR)"

bench-r: r-library $(BUILD)/c/benches/gram
	$(RSCRIPT) benches/r/gram.R $(BUILD)/c/benches/gram

# Needs glmnet and vegan.
.PHONY: bench-r-study
bench-r-study: r-library
	$(RSCRIPT) benches/r/study.R

# make bench-r-cohort FEATURES=40
FEATURES ?= 12
bench-r-cohort: r-library
	$(RSCRIPT) benches/r/cohort.R $(FEATURES)
