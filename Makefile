# Each target sets up what it needs, in .venv. Needs Python 3.11 or later and a C compiler.
PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
KERNELS := fastmaxent/_kernels/.built

# Requirements are read from pyproject.toml: `pip install -e .` would compile every kernel anew.
define LIST_REQUIREMENTS
import sys, tomllib
with open("pyproject.toml", "rb") as file:
    config = tomllib.load(file)
groups = config["project"]["optional-dependencies"]
groups["build"] = config["build-system"]["requires"] + config["project"]["dependencies"]
print(*groups[sys.argv[1]], sep="\n")
endef
export LIST_REQUIREMENTS

.PHONY: build demo test lint bench-setup clean
.DELETE_ON_ERROR:
.NOTPARALLEL:  # two runs of pip must not share an environment

build: $(VENV)/build.txt $(KERNELS)

demo: build
	$(BIN)/python examples/demo.py

test: build $(VENV)/test.txt
	$(BIN)/python -m pytest

# cython-lint looks for pycodestyle on the PATH.
lint: $(VENV)/build.txt $(VENV)/lint.txt
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint src
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-setup: build $(VENV)/bench.txt

clean:
	rm -rf $(VENV) build dist fastmaxent/_kernels *.egg-info

$(KERNELS): setup.py $(shell find src -type f) | $(VENV)/build.txt
	@echo "Compiling the kernels. The first time takes a few minutes."
	$(BIN)/python setup.py --quiet build_ext --inplace
	@touch $@

$(VENV)/%.txt: pyproject.toml | $(VENV)/.created
	$(BIN)/python -c "$$LIST_REQUIREMENTS" $* > $@
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $@

# The .pth file lets the environment import this checkout from any folder.
$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	pwd > "$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/fastmaxent.pth"
	@touch $@
