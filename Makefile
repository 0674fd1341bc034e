PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# The oldest supported Gymnasium, which Ray pins. It is kept beside the newest, for one pass of the adapters.
OLD_GYMNASIUM := 1.2.2
OLD_GYMNASIUM_DIR := $(VENV)/gymnasium-$(OLD_GYMNASIUM)
ADAPTER_TESTS = $(wildcard tests/env/test_gymnasium*.py tests/env/test_sb3*.py)
# Compiled code checks no index, so these run again with checks on. The bots' tests reach the trained bots' features.
BOUNDS_TESTS := tests/env/test_engines_agree.py tests/env/test_batch.py tests/env/test_reference_model.py \
	tests/env/test_sampling.py tests/agents/test_search.py tests/agents/test_heuristic.py
PYTHONS ?= python3.11 python3.12 python3.13
CHECK_INSTALL := $(BIN)/python tests/check_install.py
DEMO_DIR := runs/demo-$(shell date +%Y%m%d-%H%M%S)

# Ray's environment holds only what Ray adds or pins, and finds the rest in the main one.
RAY_VENV ?= $(VENV)-ray
# It is installed uncompiled, to save time, so its many processes must be free to cache what they import.
RAY_PYTHON := PYTHONDONTWRITEBYTECODE= tests/ray/isolated $(RAY_VENV)/bin/python
# TorchRL, Tianshou and OpenEnv each get one too, named from this.
EXAMPLE_VENV ?= $(VENV)
PACKAGES_OF = "$$($(1)/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"
define ADD_VENV
	$(BIN)/python -m venv --without-pip $(@D)
	echo "import site; site.addsitedir('"$(call PACKAGES_OF,$(VENV))"')" > $(call PACKAGES_OF,$(@D))/base.pth
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --no-warn-conflicts \
		--constraint constraints.txt "$(1)"
	touch $@
endef

.PHONY: test test-wheel test-install test-ray test-proxy lint install browser namespace bench bench-training bench-ray demo \
	test-rllib test-openenv bench-reference example-torchrl example-tianshou
.NOTPARALLEL:

test: install browser lint $(OLD_GYMNASIUM_DIR)
	$(BIN)/pytest -n 2
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -n 2 -k "not strength and not more_than_its_share" $(BOUNDS_TESTS)
	export PYTHONPATH="$(abspath $(OLD_GYMNASIUM_DIR))" \
		&& $(BIN)/python -c "import gymnasium; assert gymnasium.__version__ == '$(OLD_GYMNASIUM)'" \
		&& $(BIN)/pytest -q -n 2 $(ADAPTER_TESTS)

test-wheel: | $(BIN)/python
	$(CHECK_INSTALL)

# Ray and OpenEnv are pinned at their floors, so the first pass is also their oldest.
test-install: namespace | $(BIN)/python
	$(CHECK_INSTALL) all
	$(CHECK_INSTALL) --versions oldest train table llm data export openspiel notebooks
	for python in $(PYTHONS); do $(CHECK_INSTALL) --python $$python --versions newest git table || exit; done

test-ray: namespace $(RAY_VENV)/installed
	$(RAY_PYTHON) -m pytest -q tests/ray/test_*.py

test-openenv: $(EXAMPLE_VENV)-openenv/installed
	$(<D)/bin/python -m pytest -q tests/openenv/test_*.py

test-rllib: namespace $(RAY_VENV)/installed
	$(RAY_PYTHON) -m pytest -q tests/ray/check_rllib_example.py

test-proxy: install browser namespace
	tests/ray/isolated $(BIN)/pytest -q tests/app/check_table_proxy.py

lint: install node_modules/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent lint

bench: install
	$(BIN)/python -m benchmarks

bench-training: install namespace
	$(BIN)/python -m benchmarks.training --nodes --publish

bench-reference: install
	$(BIN)/python -m benchmarks.reference

bench-ray: namespace $(RAY_VENV)/installed
	$(RAY_PYTHON) -m benchmarks.ray_overhead --publish

demo: $(VENV)/installed-train
	$(BIN)/eights train --out $(DEMO_DIR) --minutes 1
	@$(BIN)/python examples/gauntlet.py $(DEMO_DIR)

example-torchrl example-tianshou: example-%: $(EXAMPLE_VENV)-%/installed
	$(<D)/bin/python examples/train_$*.py

install: $(VENV)/installed-dev

browser:
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
			chromium fonts-dejavu-core >/dev/null; then :; \
	elif [ "$$CI" = true ]; then echo "CI needs chromium, and could not install it." >&2; exit 1; \
	else echo "chromium is not on PATH, so the browser tests will be skipped."; \
	fi

namespace:
	@if ! PATH="$$PATH:/usr/sbin:/sbin" command -v ip >/dev/null \
		&& [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y iproute2 >/dev/null; \
	fi
	@tests/ray/isolated true

$(RAY_VENV)/installed: $(VENV)/installed-dev
	$(call ADD_VENV,ray[rllib])

$(EXAMPLE_VENV)-torchrl/installed $(EXAMPLE_VENV)-tianshou/installed $(EXAMPLE_VENV)-openenv/installed: \
		$(EXAMPLE_VENV)-%/installed: $(VENV)/installed-dev
	$(call ADD_VENV,$*)

node_modules/installed: package.json
	npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable ".[$*]"
	touch $@

$(OLD_GYMNASIUM_DIR): | $(BIN)/python
	$(INSTALL) --no-deps --target $@ gymnasium==$(OLD_GYMNASIUM)
