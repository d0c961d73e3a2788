PREFIX ?= /usr/local
LIBDIR ?= lib

.PHONY: install uninstall test-install test-exchange

# Under sudo, cargo is often not on the path; what `make` built is installed then.
install: $(if $(shell command -v $(CARGO)),library)
	CC="$(CC)" LDFLAGS="$(LDFLAGS)" DESTDIR="$(DESTDIR)" packaging/install.sh $(BUILD) "$(PREFIX)" "$(LIBDIR)"

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -f include/distkern.h include/distkern.hpp share/licenses/distkern/LICENSE \
	    $(patsubst bindings/cpp/%,%,$(wildcard bindings/cpp/include/distkern/*.hpp)) \
	    $(addprefix "$(LIBDIR)"/,libdistkern.a libdistkern.so libdistkern.so.1 pkgconfig/distkern.pc \
	        cmake/distkern/distkern-config.cmake cmake/distkern/distkern-config-version.cmake)

test: test-install
test-install: library
	@if [ "$$(uname)" = Darwin ]; then $(call skip,install,an ELF linker); \
	elif ! command -v pkg-config >/dev/null; then $(call skip,install,pkg-config); \
	elif ! command -v cmake >/dev/null; then $(call skip,install,CMake); \
	else CC="$(CC)" CXX="$(CXX)" packaging/tests/install.sh; fi

HAS_R := $(shell command -v Rscript)
HAS_JULIA := $(shell command -v $(JULIA))
HAS_PYTHON = $(shell $(TEST_PYTHON) -c 'import cffi, numpy; print("yes")' 2>/dev/null)

# Under `make -j`, the R package is installed before anything copies or loads it.
lint-r test-r test-manual-r: $(if $(HAS_R),r-library)

test: test-exchange
test-exchange: $(BUILD)/c/tests/exchange/exchange $(BUILD)/cpp/tests/exchange/exchange \
        $(if $(HAS_R),r-library) $(if $(HAS_JULIA),$(JULIA_REGISTRY))
	tests/exchange/run.sh C $(word 1,$^) C++ $(word 2,$^) \
	    $(if $(HAS_R),R '$(RSCRIPT) tests/exchange/exchange.R') \
	    $(if $(HAS_PYTHON),Python '$(WITH_PACKAGE) $(TEST_PYTHON) tests/exchange/exchange.py') \
	    $(if $(HAS_JULIA),Julia '$(CHECKED_JULIA) --project=bindings/julia tests/exchange/exchange.jl')
	@test -n "$(HAS_R)" || $(call skip,exchange with R,R)
	@test -n "$(HAS_JULIA)" || $(call skip,exchange with Julia,Julia)
	@test -n "$(HAS_PYTHON)" || $(call skip,exchange with Python,Python with NumPy and cffi)

include packaging/dist/rules.mk packaging/wine/rules.mk tests/manual/rules.mk
