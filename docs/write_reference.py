"""Writes reference.md from the docstrings: python docs/write_reference.py"""

import ast
import inspect
import textwrap
from pathlib import Path

import jaxsim.levers
import jaxsim.recommenders
import jaxsim.users
from jaxsim.setting import settings_declared_by

SECTIONS = {
    "Running": "run run_many train Result benchmark",
    "The environment": "make Env Params State Info",
    "Studies": "sweep design estimate report reproduce read_study Study",
    "Data": "load describe synthetic Log",
    "Your own components": (
        "check Menu percentage_split Sizes Policy Offer Recommender FitInfo Events "
        "Lever World Uses Lists Outcome Measure UserResults"
    ),
    "Models": " ".join(jaxsim.recommenders.__all__),
    "Policies": " ".join(jaxsim.users.__all__),
    "Levers": " ".join(jaxsim.levers.__all__),
    "Nudges": "read_survey fit_rasch rasch evaluate_nudges Nudger",
    "Errors": "UserError DivergenceError",
}


def signature(function: ast.FunctionDef) -> str:
    for argument in ast.walk(function.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    is_property = any("property" in ast.unparse(one) for one in function.decorator_list)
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
            flag = settings_declared_by(getattr(jaxsim, name)).get(member.target.id)
            comment = lines[member.end_lineno - 1].partition("  # ")[2]
            if meaning := comment or (flag and flag.meaning):
                members.append(f"- `{member.target.id}`: {meaning}")
        elif isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
            if not (text := ast.get_docstring(member)):
                continue
            members.append(f"- `{signature(member)}`: {' '.join(text.split())}")
    parts = f"### {name}", prose(ast.get_docstring(node)), "\n".join(members)
    return "\n\n".join(filter(None, parts))


def reference() -> str:
    names = {name for listed in SECTIONS.values() for name in listed.split()}
    assert names == set(jaxsim.__all__) - {"__version__"}
    parts = [
        "# Reference",
        "Every public name of `jaxsim`, from its docstring. U is users, N events, I items, S "
        "segments, K options\nand A attributes.",
    ]
    for title, listed in SECTIONS.items():
        parts += [f"## {title}", *map(entry, listed.split())]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference(), "utf-8")
