# The Python that has the packages of requirements.txt, and PyTorch.
TEST_PYTHON ?= $(PYTHON)
PYTHON_PACKAGE := bindings/python
# In front of a command, this makes `import distkern` find the checkout's package.
WITH_PACKAGE := PYTHONPATH="$(abspath $(PYTHON_PACKAGE))$${PYTHONPATH:+:$$PYTHONPATH}"
PYTHON_EXTRAS := cffi anndata distributed matplotlib pandas polars sklearn torch tqdm

# $(call with_python,MODULES,COMMAND) runs COMMAND if Python has the modules.
with_python = if $(TEST_PYTHON) -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))' $(1) 2>/dev/null; \
	then $(2); else $(call skip,$@,Python with $(1)); fi

.PHONY: test-python test-python-wheel test-python-install lint-python-bound

test: test-python test-python-wheel
lint: lint-python-bound

test-python: library
	@$(call with_python,pytest $(PYTHON_EXTRAS),$(TEST_PYTHON) -m pytest -q $(ARGS))

# Packs the built library into a wheel by way of the sdist, and runs the main job from it. It needs no network.
test-python-wheel: library
	@$(call with_python,cffi numpy hatchling,$(PYTHON_PACKAGE)/tests/install.sh prebuilt $(TEST_PYTHON) $(BUILD))

# pip install from a wheel, the sdist and the last commit's git URL, each into a new environment: two cold Rust builds.
test-python-install:
	$(PYTHON_PACKAGE)/tests/install.sh source $(TEST_PYTHON)

# The package spells out each function, except those that it derives from the `_kind` of a class or the type of a handle.
lint-python-bound:
	@missing=$$(for name in $$(sed -n 's/^[a-z].*[ *]\(dk_[a-z0-9_]*\)(.*/\1/p' include/distkern.h | grep -v '_free$$'); do \
	    kind=$$(echo $$name | sed -nE 's/^dk_([a-z]+)_(describe|to_bytes|from_bytes|save|load)$$/\1/p'); \
	    grep -rqE --include='*.py' "\"$$name\"|lib\.$$name\(|_kind = \"$$kind\"" $(PYTHON_PACKAGE)/distkern || echo $$name; done); \
	test -z "$$missing" || { echo "$(PYTHON_PACKAGE) does not bind:" $$missing >&2; exit 1; }
