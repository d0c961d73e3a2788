.PHONY: bench-landmarks bench-large-fit bench-tolerance

bench-landmarks: library
	$(PYTHON) benches/landmarks.py $(ARGS)

bench-tolerance: library
	$(PYTHON) benches/tolerance.py $(if $(DATA),--data $(DATA)) $(ARGS)

bench-large-fit: library
	$(PYTHON) benches/large_fit.py $(ARGS)
