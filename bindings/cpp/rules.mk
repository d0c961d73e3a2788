CPP_INCLUDE := bindings/cpp/include
CPP_HEADERS := $(wildcard $(CPP_INCLUDE)/*.hpp $(CPP_INCLUDE)/distkern/*.hpp)
EIGEN := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags eigen3 2>/dev/null))
CPP_SUITES := $(addprefix $(BUILD)/cpp/bindings/cpp/tests/,binding analysis faults cohorts storage study $(if $(EIGEN),eigen))

# In a recipe: $(call skip,SUITE,TOOL) says that a tool is missing, and fails under REQUIRE_ALL=1.
skip = { echo "$(1): skipped, because $(2) is missing"; test "$(REQUIRE_ALL)" != 1; }

.PHONY: demo-cpp test-cpp lint-cpp

# These link to the shared library, so a new build of it needs no new link.
$(BUILD)/cpp/%: %.cpp $(CPP_HEADERS) include/distkern.h bindings/cpp/tests/support.hpp | library
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(WARNINGS) $(CXXFLAGS) -Iinclude -I$(CPP_INCLUDE) $(EIGEN) $< -o $@ $(LINK)

# Optimising a suite takes far longer than running it.
$(CPP_SUITES): private CXXFLAGS += -O0 -g1

demo-cpp: $(BUILD)/cpp/bindings/cpp/example/main
	$< $(BUILD)/demo-cpp.safetensors

test: test-cpp
test-cpp: $(CPP_SUITES)
	@set -e; for suite in $^; do $$suite $(BUILD); done
	@test -n "$(EIGEN)" || $(call skip,eigen,Eigen 3.4)

lint: lint-cpp
lint-cpp:
	@missing=$$(for name in $$(sed -n 's/^[a-z].*[ *]\(dk_[a-z0-9_]*\)(.*/\1/p' include/distkern.h); do \
	    grep -qw $$name $(CPP_HEADERS) || echo $$name; done); \
	test -z "$$missing" || { echo "$(CPP_INCLUDE) does not wrap:" $$missing >&2; exit 1; }
	$(CXX) -std=c++20 $(WARNINGS) -Wconversion -Wold-style-cast -fsyntax-only -Iinclude -I$(CPP_INCLUDE) \
	    bindings/cpp/tests/binding.cpp bindings/cpp/tests/analysis.cpp bindings/cpp/tests/study.cpp
