"""The notebooks run, at a small size, and are saved fit to be read."""

import ast
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def test_the_readme_lists_every_notebook():
    listed = re.findall(r"\]\((\S+\.ipynb)\)", (FOLDER / "README.md").read_text(encoding="utf-8"))
    assert listed == [path.name for path in NOTEBOOKS] != []


@each_notebook
def test_it_runs_and_draws_its_plots(path, monkeypatch, tmp_path):
    monkeypatch.setenv("EIGHTS_SMALL", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)  # another would hide the plots
    notebook = nbformat.read(path, as_version=4)
    saved = pictures(notebook)
    # A cell has no time limit, since it may have to compile.
    NotebookClient(notebook, timeout=None, startup_timeout=300).execute(cwd=FOLDER)
    assert pictures(notebook) == saved > 0


@each_notebook
def test_it_is_saved_from_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr", output.text
        assert not re.search(r"\B/\w+/\w+", output.get("text") or output.data["text/plain"])  # a path
    assert path.stat().st_size < 500_000


@each_notebook
def test_it_uses_only_public_names(path):
    for cell in code_cells(nbformat.read(path, as_version=4)):
        for node in ast.walk(ast.parse(cell.source)):
            if isinstance(node, ast.Import | ast.ImportFrom | ast.Attribute):
                assert not re.search(r"[. ]_[a-z]", ast.unparse(node))


@each_notebook
def test_its_links_lead_somewhere(path):
    text = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "markdown")
    assert [link for link in re.findall(r"\]\(([^)#]+)", text) if not (FOLDER / link).exists()] == []
