"""Makes a command's absl flags from the declared settings, and parses them."""

import dataclasses
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from absl import flags

from jaxsim.cli.flagfiles import expand_flagfiles
from jaxsim.config.declarations import declarations
from jaxsim.errors import UserError
from jaxsim.setting import Scope
from jaxsim.setting_types import COMPONENT, MEASURES, SWITCH, TEXT, as_text, suggest

DATA_MEANING = (
    "synthetic, synthetic:USERS/ITEMS/EVENTS, ml-100k, ml-1m, or a table of user, item and time: "
    "CSV or other text, JSON Lines, Parquet, a folder of Parquet parts or an .xlsx workbook, also "
    "gzipped or in a folder or zip."
)
DEVICE_MEANING = "cpu, gpu or tpu. By default JAX chooses."
JSON_MEANING = "Print one JSON object instead of text."


@dataclasses.dataclass(frozen=True)
class Command:
    purpose: str
    scope: Scope | None  # None for a command that takes no data and no settings
    execute: Callable[..., dict[str, Any]]  # the flags that were given -> the JSON object
    render: Callable[[dict[str, Any]], str]  # the JSON object -> text for people
    own_flags: dict[str, str] = dataclasses.field(default_factory=dict)  # name -> meaning
    own_switches: dict[str, str] = dataclasses.field(default_factory=dict)
    argument: str | None = None  # one of `own_flags` that is required, and needs no --name=
    default_data: str = "synthetic"
    # Settings that have another role or default in this command, each with its whole help.
    other_meanings: dict[str, str] = dataclasses.field(default_factory=dict)


def define_flags(command: Command) -> flags.FlagValues:
    """Values stay text here: the settings cast and check them, as they do for the library."""
    values = flags.FlagValues()
    if command.scope is not None:
        flags.DEFINE_string("data", command.default_data, DATA_MEANING, flag_values=values)
    for name, meaning in command.own_flags.items():
        flags.DEFINE_string(name, None, meaning, flag_values=values)
    for name, meaning in (command.own_switches | {"json": JSON_MEANING}).items():
        flags.DEFINE_boolean(name, None, meaning, flag_values=values)
    declared = {} if command.scope is None else declarations(command.scope)
    # The many flags of the models come last in the help.
    for name, setting in sorted(declared.items(), key=lambda item: item[1].scope == Scope.MODEL):
        if name in command.other_meanings:
            setting = dataclasses.replace(
                setting, meaning=command.other_meanings[name], default=None
            )
        if setting.type is SWITCH:
            parser: Any = flags.ArgumentParser()  # It keeps the text, as a sweep takes true,false.
            flags.DEFINE_flag(
                flags.Flag(parser, None, name, None, setting.meaning, boolean=True), values
            )
            continue
        meaning = setting.meaning
        if setting.type not in (COMPONENT, MEASURES, TEXT):
            meaning += f" Takes {setting.type.expected}."
        text = None if setting.default is None else as_text(setting.default)
        flags.DEFINE_string(name, text, meaning, flag_values=values)
    return values


def flag_help(values: flags.FlagValues) -> str:
    entries = []
    for name in values:
        flag = values[name]
        usage = f"--[no]{name}" if flag.boolean else f"--{name}={flag.default or ''}".rstrip("=")
        entries.append(
            f"  {usage}\n" + textwrap.indent(textwrap.fill(flag.help or "", 90), " " * 6)
        )
    return "\n".join([*entries, "  --flagfile\n      Read flags from this file, one a line."])


def parse_flags(
    values: flags.FlagValues, arguments: Sequence[str], bare: str | None = None
) -> dict[str, Any]:
    """The flags that were given, by name. The flag `bare` may be given as its value alone."""
    try:
        stray = values(["jaxsim", *expand_flagfiles(arguments)])[1:]
    except flags.UnrecognizedFlagError as error:
        name = error.flagname
        hint = " Write --name=value." if " " in name else suggest(name, values)
        raise UserError(f"There is no flag --{name} here.{hint} --help lists them.") from None
    except flags.Error as error:
        raise UserError(f"{error}. See --help.") from None
    if bare and stray:
        values[bare].parse(stray.pop(0))
    if bare and not values[bare].present:
        raise UserError(f"Name the {bare} after the command. {values[bare].help}")
    if stray:
        raise UserError(
            f"Stray argument {stray[0]!r}. Write flags as --name=value, "
            "and switches as --name or --noname."
        )
    for name in ("where", "constraints"):
        if name in values and values[name].present > 1:  # Only the last one would count.
            raise UserError(f"Give --{name} once, with commas between its conditions.")
    given = {name: values[name].value for name in values if values[name].present}
    if empty := [name for name, value in given.items() if value == ""]:
        raise UserError(f"--{empty[0]} has no value. Give it one, or leave it out.")
    return given
