# Each goal first sets up what it needs. See docs/building.md.

# One of CMakePresets.json: default, dev, no-cuda or sanitize.
PRESET ?= default
# Of compute-sanitizer, for gpu-sanitize.
TOOLS ?= memcheck,racecheck,synccheck

ifneq ($(filter default dev,$(PRESET)),)
BUILD := build
else
BUILD := build-$(PRESET)
SETUP_FLAGS := --no-cuda
endif

# NVIDIA's installers leave the toolkit off the PATH.
export PATH := $(PATH):/usr/local/cuda/bin

.PHONY: build demo test gpu-test gpu-sanitize test-programs lint format clean
.NOTPARALLEL:

# The tests' libraries are not asked for until the tests have been.
build:
	@scripts/setup $(SETUP_FLAGS) build
	cmake --preset $(PRESET) -DRIDGELINE_TESTS=$(if $(wildcard $(BUILD)/CTestTestfile.cmake),ON,OFF)
	cmake --build --preset $(PRESET) --target ridgeline_cli

demo: build
	@mkdir -p $(BUILD)/demo
	$(BUILD)/bin/ridgeline spmm examples/data/a.mtx examples/data/b.npy -o $(BUILD)/demo/c.npy
	$(BUILD)/bin/ridgeline bench spmm --matrix examples/data/a.mtx --n 256
	@printf '\nRecorded on an H100: our kernel at 8192^3, block 128, density 0.22.\n'
	$(BUILD)/bin/ridgeline analyze examples/data/spmm_h100.ncu-repz

test-programs:
	@scripts/setup $(SETUP_FLAGS) test
	cmake --preset $(PRESET)
	cmake --build --preset $(PRESET)

# CTest lists the GoogleTest cases that were skipped. Those of pytest are only in its log.
test: test-programs
	ctest --preset $(PRESET)
	@sed -n '/^SKIPPED /p' $(BUILD)/Testing/Temporary/LastTest.log

gpu-test: test-programs
	.deps/venv/bin/python scripts/gpu_tests.py --build $(BUILD) $(ARGS)

gpu-sanitize: test-programs
	.deps/venv/bin/python scripts/gpu_tests.py --build $(BUILD) --sanitize $(TOOLS) $(ARGS)

# clang-tidy needs each file's own flags. Some files are compiled only with CUDA and some only without.
lint:
	@scripts/setup $(SETUP_FLAGS) lint
	cmake --preset $(PRESET) -B build-lint/preset -DRIDGELINE_UNITY=OFF >/dev/null
	cmake --preset no-cuda -B build-lint/no-cuda -DRIDGELINE_UNITY=OFF >/dev/null
	scripts/lint build-lint/preset build-lint/no-cuda

format:
	@scripts/setup format
	scripts/format

clean:
	rm -rf $(BUILD)
