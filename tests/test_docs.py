"""The manual is true: its code runs, its commands parse, and its links lead somewhere."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
import typer

from eights_app._cli import build

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FOLDERS = "agents", "app", "benchmarks", "eights_env", "examples", "notebooks", "train"
SOURCES = sorted(path for folder in FOLDERS for path in (ROOT / folder).glob("**/[!.]*.*"))
LINKED = sorted({*PAGES, *ROOT.glob("*.md"), *ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("notebooks/*.md")})
COMMANDS = typer.main.get_command(build()).commands

FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
NEEDS_RAY = re.compile(r"\b(ray|rllib)\b")
TRAINING_STEPS = re.compile(r"(?<=\.learn\()[\d_]+")


def text_of(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix != ".ipynb":
        return text
    cells = json.loads(text)["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def prose(page):
    return FENCED.sub("", text_of(page))


def blocks(page, *languages):
    """Each is padded to its place in the page, so that a traceback shows the right line."""
    text = text_of(page)
    return [
        "\n" * text.count("\n", 0, block.start(2)) + block[2]
        for block in FENCED.finditer(text)
        if block[1] in languages
    ]


def typed_lines(page):
    lines = "".join(blocks(page, "", "sh")).replace("\\\n", " ").splitlines()
    return lines + re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)


def quoted_code(page):
    return re.findall(r"`([^`]+)`", prose(page))


def links(page):
    found = re.findall(r'\]\(([^)\s]+)\)|<img src="([^"]+)"', re.sub(r"`[^`]+`", "", prose(page)))
    return [target for target in map("".join, found) if "://" not in target]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def each_page(pages=PAGES):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@each_page([page for page in PAGES if blocks(page, "python")])
def test_python_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Ray listens on every interface, so only tests/ray, which has no network, may start it.
    monkeypatch.setitem(sys.modules, "ray", None)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        code = compile(TRAINING_STEPS.sub("1", block), page, "exec")  # one rollout shows that it trains
        if not NEEDS_RAY.search(block):
            exec(code, namespace)


@each_page()
def test_commands_exist_as_written(page):
    for line in typed_lines(page):
        if line.startswith("eights "):
            _, name, *arguments = shlex.split(line, comments=True)
            COMMANDS[name].make_context(line, arguments)  # parses, and runs nothing

    # Within a sentence a command may be a fragment, so only its name and flags are checked.
    for name, rest in re.findall(r"^eights (\w+)(.*)", "\n".join(quoted_code(page)), re.MULTILINE):
        flags = {flag for parameter in COMMANDS[name].params for flag in parameter.opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= flags | {"--help"}

    targets = " ".join(re.findall(r"^([\w -]+):(?!=)", text_of(ROOT / "Makefile"), re.MULTILINE)).split()
    mentioned = re.findall(r"^make ([\w-]+)", "\n".join(typed_lines(page) + quoted_code(page)), re.MULTILINE)
    assert set(mentioned) <= set(targets)


@each_page(LINKED)
def test_links_resolve(page):
    def resolves(link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in links(page) if not resolves(link)] == []


def test_the_pages_that_the_source_names_exist():
    code = [path for path in SOURCES if path.suffix in {".py", ".js", ".toml"}]
    named = {name for path in code for name in re.findall(r"docs/[\w-]+\.md", text_of(path))}
    assert "docs/arena.md" in named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_readme_leads_to_every_page():
    readme, *manual = PAGES
    assert {f"docs/{page.name}" for page in manual} <= set(links(readme))
