.PHONY: bench-landmarks bench-tolerance

bench-landmarks: library
	$(PYTHON) benches/landmarks.py $(ARGS)

bench-tolerance: library
	$(PYTHON) benches/tolerance.py $(if $(DATA),--data $(DATA)) $(ARGS)
