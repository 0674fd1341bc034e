PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

# The oldest supported Gymnasium, which Ray pins. It is kept beside the newest, for one pass of the adapters.
OLD_GYMNASIUM := 1.2.2
OLD_GYMNASIUM_DIR := $(VENV)/gymnasium-$(OLD_GYMNASIUM)
ADAPTER_TESTS = $(wildcard tests/env/test_gymnasium*.py tests/env/test_sb3*.py)
BOUNDS_TESTS := tests/env/test_engines_agree.py tests/env/test_batch.py tests/env/test_reference_model.py
DEMO_DIR := runs/demo-$(shell date +%Y%m%d-%H%M%S)

.PHONY: test lint install browser bench demo
.NOTPARALLEL:

test: install browser lint $(OLD_GYMNASIUM_DIR)
	$(BIN)/pytest -n 2
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q $(BOUNDS_TESTS)
	export PYTHONPATH="$(abspath $(OLD_GYMNASIUM_DIR))" \
		&& $(BIN)/python -c "import gymnasium; assert gymnasium.__version__ == '$(OLD_GYMNASIUM)'" \
		&& $(BIN)/pytest -q -n 2 $(ADAPTER_TESTS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks

demo: $(VENV)/installed-train
	$(BIN)/eights train --out $(DEMO_DIR) --minutes 1
	for opponent in random easy normal hard; do \
		$(BIN)/eights arena $(DEMO_DIR)/policy.safetensors $$opponent --set target=none || exit; \
	done

install: $(VENV)/installed-dev

browser:
	@if command -v chromium >/dev/null; then :; \
	elif [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
		&& DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
			chromium fonts-dejavu-core >/dev/null; then :; \
	elif [ "$$CI" = true ]; then echo "CI needs chromium, and could not install it." >&2; exit 1; \
	else echo "chromium is not on PATH, so the browser tests will be skipped."; \
	fi

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable ".[$*]"
	touch $@

$(OLD_GYMNASIUM_DIR): | $(BIN)/python
	$(INSTALL) --no-deps --target $@ gymnasium==$(OLD_GYMNASIUM)
