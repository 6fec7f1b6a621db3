"""Writes reference.md from the docstrings: python docs/write_reference.py"""

import ast
import inspect
import textwrap
from pathlib import Path

import jaxsim

SECTIONS = {
    "Running": "run run_many train Result benchmark",
    "Studies": "sweep estimate report reproduce read_study Study",
    "Data": "load describe synthetic Log",
    "Your own parts": (
        "check Menu percentage_split Sizes Policy Offer EpsilonGreedy Recommender FitInfo Events "
        "Lever World Outcome"
    ),
    "Nudges": "read_survey fit_rasch rasch evaluate_nudges Nudger",
    "Errors": "UserError DivergenceError",
}


def signature(function: ast.FunctionDef) -> str:
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    is_property = any("property" in ast.unparse(own) for own in function.decorator_list)
    arguments = ast.unparse(function.args).removeprefix("self").removeprefix(", ")
    return function.name if is_property else f"{function.name}({arguments})"


def prose(docstring: str) -> str:
    """Arguments become a list."""
    text, _, listed = docstring.partition("\n\nArgs:\n")
    arguments, _, rest = listed.partition("\n\n")
    items = [
        line[6:] if line.startswith(" " * 8) else "- `{}`: {}".format(*line[4:].split(": ", 1))
        for line in arguments.splitlines()
    ]
    parts = text, "\n".join(items), rest.replace("Returns:\n    ", "It gives ")
    return "\n\n".join(filter(None, parts))


def entry(name: str) -> str:
    source = textwrap.dedent(inspect.getsource(inspect.unwrap(getattr(jaxsim, name))))
    (node,), lines = ast.parse(source).body, source.splitlines()
    if isinstance(node, ast.FunctionDef):
        return f"### {name}\n\n`{signature(node)}`\n\n{prose(ast.get_docstring(node))}"
    members = []
    for member in node.body:
        if isinstance(member, ast.AnnAssign):
            if meaning := lines[member.end_lineno - 1].partition("  # ")[2]:
                members.append(f"- `{member.target.id}`: {meaning}")
        elif isinstance(member, ast.FunctionDef) and (text := ast.get_docstring(member)):
            members.append(
                f"- `{signature(member)}`: {' '.join(text.partition('Args:')[0].split())}"
            )
    parts = f"### {name}", prose(ast.get_docstring(node)), "\n".join(members)
    return "\n\n".join(filter(None, parts))


def reference() -> str:
    names = {name for own in SECTIONS.values() for name in own.split()}
    assert names == set(jaxsim.__all__) - {"__version__"}
    parts = [
        "# Reference",
        "Every public name of `jaxsim`, from its docstring. U is users, N events, I items, S "
        "segments, K options\nand A attributes.",
    ]
    for title, own in SECTIONS.items():
        parts += [f"## {title}", *map(entry, own.split())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
