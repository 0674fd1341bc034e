"""Imports, the cache and the portable code path, each in a new process on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import eights_env

# Runs the smallest kernel that uses a rule from another file, and compares it with NumPy.
PROBE = """
import numpy as np
from eights_env import Rules
from eights_env._engine import columns, compiled, jit, state, vectorised

assert compiled.__file__.startswith(FOLDER)
states, fast, slow = state.new_states(2000), np.empty(2000, np.int64), np.empty(2000, np.int64)
states["legal"] = np.random.default_rng(0).integers(1, 2**59, 2000) >> np.arange(2000) % 59
compiled.random_actions(states, 1, 0, fast)
vectorised.random_actions(columns.working_copy(states, Rules()), 1, 0, slow)
assert (fast == slow).all()
kernel = jit._dispatcher(compiled.random_actions.__wrapped__)
print(fast.sum())
"""


@pytest.fixture
def folder(tmp_path):
    source = Path(eights_env.__file__).parent
    shutil.copytree(source, tmp_path / "eights_env", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def run(folder, code, **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    command = [sys.executable, "-c", f"FOLDER = {str(folder.resolve())!r}\n{code}"]
    done = subprocess.run(command, cwd=folder, env=inherited | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def test_the_numpy_engine_needs_neither_numba_nor_torch(folder):
    code = """
import sys, eights_env
batch = eights_env.Batch(size=2, engine="numpy")
batch.step(batch.random_actions()), batch.observe()
print([name for name in ("numba", "llvmlite", "torch") if name in sys.modules])
"""
    assert run(folder, code).stdout.strip() == "[]"


def test_the_cache_is_used_until_a_rule_changes(folder):
    first, second = run(folder, PROBE), run(folder, PROBE)
    assert ("compiling" in first.stderr, second.stderr, second.stdout) == (True, "", first.stdout)
    rule = folder / "eights_env" / "_engine" / "chance.py"
    rule.write_text(rule.read_text().replace("index + 1", "index + 2 + 0"))
    assert run(folder, PROBE).stdout != first.stdout


def test_a_constant_from_any_module_is_part_of_the_cache_key(folder):
    (folder / "eights_extra.py").write_text("WIDTH = 3")
    (folder / "eights_user.py").write_text(
        "import eights_extra\nfrom eights_env._engine.jit import kernel\n"
        "@kernel\ndef width():\n    return eights_extra.WIDTH"
    )
    code = "import eights_user; print(eights_user.width())"
    assert run(folder, code).stdout == "3\n"
    (folder / "eights_extra.py").write_text("WIDTH = 40")
    assert run(folder, code).stdout == "40\n"


def test_processors_without_bit_deposit_pick_the_same_cards(folder):
    check = 'assert "pdep" not in "".join(kernel.inspect_llvm().values())'
    assert int(run(folder, PROBE + check, NUMBA_CPU_NAME="generic").stdout) > 0


def test_an_install_with_nowhere_to_cache_still_runs(folder):
    # Permissions do not stop root, but a file in the place of a folder stops everyone.
    blocker = folder / "eights_env" / "_engine" / "__pycache__"
    blocker.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(blocker))
    check = "assert kernel.stats.cache_path is None"
    done = run(folder, PROBE + check, **homes)
    assert int(done.stdout) > 0
    assert "NUMBA_CACHE_DIR" in done.stderr
    assert "quick" not in done.stderr


def overwrite_machine_code(data):
    """The file still unpickles, so Numba alone would run it."""
    start = data.index(b"\x7fELF") + 64 if b"\x7fELF" in data else len(data) // 2
    return data[:start] + bytes(256) + data[start + 256 :]


def test_a_damaged_cache_is_compiled_again_and_mended(folder):
    expected = run(folder, PROBE).stdout
    for ending, damage in (("nbi", lambda data: b""), ("nbc", overwrite_machine_code)):
        (file,) = folder.rglob(f"*.{ending}")
        file.write_bytes(damage(file.read_bytes()))
        done = run(folder, PROBE)
        assert (done.stdout, "compiling" in done.stderr) == (expected, True)
    mended = run(folder, PROBE + "assert kernel.stats.cache_hits")
    assert (mended.stdout, mended.stderr) == (expected, "")


def test_code_that_cannot_be_saved_still_runs(folder):
    pytest.importorskip("resource")
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    done = run(folder, full_disk + PROBE, PYTHONDONTWRITEBYTECODE="1")
    assert int(done.stdout) > 0
    assert "could not be saved" in done.stderr
