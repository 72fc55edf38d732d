# Each target installs what it lacks: system packages with apt, Python packages into .venv.

VENV := .venv
BIN := $(VENV)/bin
BUILD := build/release
PYTHON ?= python3
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 300
# Container images often set this. Each process would then compile PyTorch's thousands of modules.
unexport PYTHONDONTWRITEBYTECODE

LIBRARIES := libhwy-dev libjpeg-dev libpng-dev libwebp-dev libtiff-dev libdeflate-dev \
  zlib1g-dev libfmt-dev nlohmann-json3-dev libcli11-dev opencl-c-headers libgtest-dev libgmock-dev \
  liblcms2-dev libutf8proc-dev
SYSTEM_PACKAGES := g++ cmake ninja-build ccache pkg-config python3-dev python3-venv $(LIBRARIES) \
  ocl-icd-libopencl1 pocl-opencl-icd
CXX_FILES = $(shell find include src python sim tests bench examples -name '*.h' -o -name '*.cpp' \
  -o -name '*.cl')
BUILD_PRODUCT = cmake --build $(BUILD) -j $(JOBS) --target pixlane_command pixlane_c _core

.PHONY: help system codecs configure build build-tests sim demo test test-cpp test-python test-frameworks \
  test-install lint lint-sources lint-generated tidy format generate bench bench-docs bench-devices \
  bench-cluster sweep docs gpu-check fuzz sanitize soak test-arm test-clang wheel clean
.NOTPARALLEL:

help: ## List these targets.
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 18

system:
	@tools/install-packages $(SYSTEM_PACKAGES)

# AVIF and HEIC are read through libraries that are loaded on first use, so a build needs neither.
# libavif's package is named for its soname, and only later releases have libheif's plugins apart.
codecs:
	@tools/install-packages libheif1
	@tools/install-packages --first-offered libavif16 libavif15
	@tools/install-packages --first-offered libheif-plugin-libde265 libde265-0

$(BIN)/python: | system
	$(PYTHON) -m venv $(VENV)

# The stamp is a copy of the list, so a fresh checkout beside a kept environment installs nothing.
# pip writes its own path into scripts, so it gets the real one: .venv may be a link.
$(VENV)/%.installed: requirements/%.txt | $(BIN)/python
	@cmp -s $< $@ || { \
	  echo "Installing into $(VENV):" $$(grep -v '^[#-]' $<) && \
	  "$(realpath $(VENV))/bin/python" -m pip install --quiet --disable-pip-version-check -r $< $(PIP_OPTIONS); }
	@cp $< $@
$(VENV)/test.installed: | $(VENV)/demo.installed
$(VENV)/demo.installed $(VENV)/frameworks.installed: PIP_OPTIONS := --no-compile
$(VENV)/pillow12.installed: PIP_OPTIONS := --upgrade --target $(VENV)/pillow12
$(VENV)/pillow-simd.installed: PIP_OPTIONS := --upgrade --no-cache-dir --target $(VENV)/pillow-simd
$(VENV)/pillow-simd.installed: export CC := cc -mavx2

# This also makes `import pixlane` and the `pixlane` command work in the environment.
configure: system $(VENV)/build.installed
	@cmake --preset release --log-level=WARNING $(CMAKE_OPTIONS) >/dev/null
	@echo "$(CURDIR)/$(BUILD)/site" > "$$($(BIN)/python -c \
	  'import site; print(site.getsitepackages()[0])')/pixlane-checkout.pth"
	@ln -sf "$(CURDIR)/$(BUILD)/pixlane" $(BIN)/pixlane

build: configure ## Build the library, the command and the Python package.
	$(BUILD_PRODUCT)

sim: configure ## Build the simulator, pixlane-sim.
	cmake --build $(BUILD) -j $(JOBS) --target pixlane-sim
	@ln -sf "$(CURDIR)/$(BUILD)/pixlane-sim" $(BIN)/pixlane-sim

# The demo's Python packages are installed while the library is being compiled.
demo: configure codecs ## Run the main job on sample photos, or on IMAGES=folder.
	@$(MAKE) --silent $(VENV)/demo.installed & $(BUILD_PRODUCT); built=$$?; wait $$! && exit $$built
	@$(BIN)/python examples/demo.py $(if $(IMAGES),"$(IMAGES)")

build-tests: codecs $(VENV)/cuda.installed build $(VENV)/test.installed $(VENV)/pillow12.installed
	@tools/install-packages strace git
	@tools/install-packages --if-offered oclgrind
	cmake --build $(BUILD) -j $(JOBS)

test: test-cpp test-python ## Run the C++ and Python tests.

test-cpp: build-tests
	VIRTUAL_ENV="$(CURDIR)/$(VENV)" ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --progress

test-python: build-tests
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist worksteal tests/python

test-frameworks: build $(VENV)/test.installed $(VENV)/pillow12.installed $(VENV)/frameworks.installed ## Test against the frameworks, a download of several GB.
	$(BIN)/python -m pytest tests/frameworks

test-install: build $(VENV)/test.installed $(VENV)/wheel.installed ## Test the source archive, the wheel, `cmake --install` and the GPU bundle.
	@tools/install-packages git
	$(BIN)/python -m pytest tests/install

lint: lint-sources lint-generated tidy ## Check formatting, types, and that generated files are current.

# These checks need no build.
lint-sources: $(VENV)/lint.installed $(VENV)/build.installed $(VENV)/test.installed $(VENV)/docs.installed
	@$(BIN)/clang-format --dry-run --Werror $(CXX_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/python tools/check_layers.py
	$(BIN)/python -m mypy

lint-generated: build sim $(VENV)/lint.installed
	$(BIN)/python tools/generate.py $(BUILD) --check
	$(BIN)/python tools/public_names.py $(BUILD)

tidy: build $(VENV)/lint.installed
	$(BIN)/python tools/tidy.py $(BUILD)

format: $(VENV)/lint.installed ## Format the code.
	@$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff check --select I --fix --quiet
	$(BIN)/ruff format

generate: build sim $(VENV)/lint.installed ## Rewrite the Python wrappers and the operator reference, and list newly documented names.
	$(BIN)/python tools/generate.py $(BUILD)
	$(BIN)/python tools/public_names.py $(BUILD) --add

docs: $(VENV)/docs.installed ## Build the manual as a site, in build/site-docs.
	NO_MKDOCS_2_WARNING=1 $(BIN)/python -m mkdocs build

bench: codecs build $(VENV)/test.installed $(VENV)/frameworks.installed $(VENV)/bench.installed ## Time Pixlane beside its rivals; ONLY=word picks rows.
	@tools/install-packages libvips-tools
	-@$(MAKE) --silent --keep-going $(VENV)/dali.installed $(VENV)/pillow-simd.installed
	cmake --build $(BUILD) --target bare_jpeg serial_halftone sinoatrial_node
	@$(BIN)/python bench/run.py $(if $(IMAGES),--images "$(IMAGES)") $(if $(ONLY),--only "$(ONLY)")

bench-docs: $(VENV)/bench.installed ## Put the last figures in the README and docs/performance.md.
	$(BIN)/python bench/publish.py

sweep: build $(VENV)/test.installed $(VENV)/frameworks.installed $(VENV)/bench.installed ## Time 300 drawn calls beside their rivals; SEED=n draws others.
	-@$(MAKE) --silent $(VENV)/pillow-simd.installed
	cmake --build $(BUILD) --target timed_calls
	@$(BIN)/python bench/sweep.py $(if $(SEED),--seed $(SEED))

bench-devices: build ## Time batches on CUDA and OpenCL; BATCH=n sets their size.
	@$(BIN)/python bench/on_devices.py $(if $(BATCH),--batch $(BATCH))

bench-cluster: build $(VENV)/test.installed $(VENV)/frameworks.installed ## Time a feature job here and through Ray.
	@$(BIN)/python bench/cluster.py $(if $(IMAGES),--images "$(IMAGES)")

gpu-check: system $(VENV)/build.installed ## Build the bundle that proves and times a GPU on another machine.
	@$(BIN)/python tools/make_gpu_check.py

fuzz: system ## Fuzz each parser, or ONLY=name, for FUZZ_SECONDS.
	@tools/install-packages clang libclang-rt-dev
	cmake --preset fuzz
	cmake --build build/fuzz -j $(JOBS)
	tests/fuzz/run build/fuzz $(FUZZ_SECONDS) $(JOBS) $(ONLY)

# Builds a preset, and runs its C++ tests with an optional prefix and options.
define test_preset
	cmake --preset $(1) --log-level=WARNING $(CMAKE_OPTIONS)
	cmake --build build/$(1) -j $(JOBS)
	VIRTUAL_ENV="$(CURDIR)/$(VENV)" $(2) ctest --test-dir build/$(1) -j $(JOBS) --output-on-failure $(3)
endef

# PoCL leaks when it compiles a kernel, so the first run only fills its cache. Suppressing its leaks
# would also hide the OpenCL objects that Pixlane fails to release.
# Before GCC 14, LeakSanitizer may crash on the thread-local storage of loaded libraries.
# ThreadSanitizer cannot start where addresses are as random as new kernels make them. It cannot
# follow a fork among threads, shadow 16 GB of a scan, or see how NVRTC's threads share a lock.
sanitize: system ## Run the C++ tests under the address, undefined-behaviour and thread sanitizers.
	$(call test_preset,address,ASAN_OPTIONS=detect_leaks=0,-R 'opencl|Devices|LimitedKernel')
	$(call test_preset,address,ASAN_OPTIONS=intercept_tls_get_addr=0)
	$(call test_preset,thread,setarch -R,-E 'AForkedChild|PastTwoBillion|NoVariantSpills')

test-clang: system ## Build with Clang, and run the C++ tests.
	@tools/install-packages clang
	$(call test_preset,clang)

soak: build $(VENV)/test.installed ## Take 200,000 images through eight threads, with damaged files and forks.
	SOAK_IMAGES=200000 $(BIN)/python -m pytest -s tests/python/test_soak.py

# qemu 7.2 aborts when the child of a fork among threads starts one.
test-arm: system ## Cross-build for aarch64, and run the C++ tests under qemu.
	@tools/install-packages g++-aarch64-linux-gnu qemu-user
	tools/arm-root build/arm-root libstdc++6 $(LIBRARIES)
	cmake --preset arm --log-level=WARNING $(CMAKE_OPTIONS)
	cmake --build build/arm -j $(JOBS) --target pixlane_tests
	ctest --test-dir build/arm/tests/cpp -j $(JOBS) --output-on-failure -E AForkedChild

wheel: system $(VENV)/build.installed $(VENV)/wheel.installed ## Put the source archive, and a wheel for Python 3.12 and later, in dist.
	$(BIN)/python tools/make_wheel.py dist

clean: ## Remove what was built, but keep .venv.
	rm -rf build demo dist
