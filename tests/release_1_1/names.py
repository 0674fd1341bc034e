"""The text of public-surface.txt as separate facts, such as `eights_env.Game.step(action) at 0`."""

import ast
import re

SIGNATURE = re.compile(r"(?:class |from )?([^(:=]+?)(?:\((.*)\))?(?:(: \w+)|( = .*))?")


def facts(surface):
    """Yield each fact, with the words that a manual would use to show it."""
    for section in surface.removeprefix("# ").split("\n# "):
        title, *lines = section.strip().splitlines()
        if title == "Names":
            for kind, listed in (line.split(": ") for line in lines):
                yield from ((f"{kind}: {name}", [name]) for name in listed.split(", "))
        elif title == "Commands":
            yield from ((fact, []) for fact in command_facts(lines))
        elif title == "Routes" or title.startswith("Observation"):
            yield from ((f"{title}: {line}", []) for line in lines)
        else:
            yield from python_facts({"Returned objects": "", "Bots": "bot "}.get(title, f"{title}."), lines)


def command_facts(lines):
    for line in lines:
        if not line.startswith(" "):
            yield (command := line)
        else:
            words = line.partition(" = ")[0].removesuffix(" (required)").replace("...", "").split()
            takes_value = " VALUE" if words[-1] == "VALUE" else ""
            yield from (f"{command} {word}{takes_value}" for word in words if word != "VALUE")


def python_facts(prefix, lines):
    for line in lines:
        name, parameters, base, _ = SIGNATURE.fullmatch(line.strip()).groups()
        if not line.startswith(" "):
            owner = path = prefix + name
            owner_words = words = [name] if prefix else []
        else:
            path, words = owner + name, [*owner_words, name[1:]]
        if name == ".__init__":
            words = owner_words
        yield path, words
        if base:
            yield path + base, words
        # Defaults are left out, and some, such as <class 'Adam'>, are not Python.
        arguments = ast.parse(f"def f({re.sub('<[^>]*>', '0', parameters or '')}): ...").body[0].args
        for index, argument in enumerate([*arguments.posonlyargs, *arguments.args]):
            yield f"{path}({argument.arg}) at {index}", words
        for argument in [*arguments.args, *arguments.kwonlyargs]:
            yield f"{path}({argument.arg}=)", [*words, argument.arg]
        if arguments.kwarg:
            yield f"{path}(**)", words


def shown_in_manual(root):
    """Return the facts of a checkout whose words all stand in its manual's code. `--help` shows every flag."""
    pages = [root / "README.md", *(page for page in root.glob("docs/*.md") if page.name != "code-map.md")]
    code = [
        span for page in pages for span in re.findall(r"```.*?```|`[^`]+`", page.read_text("utf-8"), re.S)
    ]
    code += [
        file.read_text("utf-8") for file in [*root.glob("examples/**/*.py"), *root.glob("notebooks/*.ipynb")]
    ]
    text = "\n".join(code)
    surface = (root / "tests/fixtures/public-surface.txt").read_text("utf-8")
    return [
        fact
        for fact, words in facts(surface)
        if all(re.search(rf"\b{re.escape(word)}\b", text) for word in words)
    ]
