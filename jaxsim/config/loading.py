"""From data and settings to a prepared log."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

from jaxsim.config.declarations import check_settings, reads_private_columns, switched_off
from jaxsim.config.private_columns import check_log
from jaxsim.config.settings import USER_COLUMN_FLAGS, Settings
from jaxsim.data import prepared
from jaxsim.data.log import Log, Rows
from jaxsim.data.prepare import prepare, sample_users
from jaxsim.data.sources import Source, read_events, with_categories
from jaxsim.errors import UserError
from jaxsim.setting import Scope
from jaxsim.setting_types import as_text

Data = Source | Log

HINTS = ("user_column", "item_column", "time_column", "time_format", "in_order", "where")
SIDE_TABLES = {"user_table": "profiles", "item_table": "categories"}


def load(
    data: Data = "synthetic", *, out: str | os.PathLike[str] | None = None, **settings: Any
) -> Log:
    """Reads, filters and orders a log.

    Args:
        data: `synthetic`, `ml-100k`, `ml-1m`, a path, or a pandas, Polars or Arrow table.
        out: a file to save the prepared log in.
        **settings: the flags of `jaxsim data`. `user_table` and `item_table` may be data frames.
    """
    frames = {
        name: settings.pop(name)
        for name in SIDE_TABLES
        if hasattr(settings.get(name), "__arrow_c_stream__")
    }
    implied = {SIDE_TABLES[name]: True for name in frames}
    if reads_private_columns(settings):
        implied.pop("profiles", None)
    chosen = settings_for(data, Scope.DATA, implied | settings)
    if frames and _prepared_with(data) is not None:
        raise UserError("This log is already prepared. Give its tables where it is first loaded.")
    if out is not None:
        prepared.check_destination(out)
    log = load_with(data, chosen, frames)
    if out is not None:
        prepared.write_log(log, out)
    return log


def source_name(data: Data) -> str | None:
    """The value of `--data` that gives this data, or None for events made in memory."""
    if isinstance(data, Log):
        return data.source
    return os.fspath(data) if isinstance(data, str | os.PathLike) else None


def settings_for(data: Data, scope: Scope, given: Mapping[str, Any]) -> Settings:
    """The checked settings. A prepared log fixes those that it was prepared with.

    Only `max_users` may still be lowered, and another of the users' columns may be named.
    """
    checked, fixed = check_settings(scope, given), dict(_prepared_with(data) or {})
    if idle := switched_off(checked):
        name, switch = idle.popitem()
        raise UserError(f"--{name} has no effect with --{switch}=false. Leave out one of them.")
    if checked.get("max_users", 0) and checked["max_users"] < (fixed.get("max_users") or 2**31):
        fixed.pop("max_users", None)
    for name in checked.keys() & USER_COLUMN_FLAGS:
        fixed.pop(name, None)
    for name, value in fixed.items():
        if checked.get(name, value) != value:
            had = f"no {name}" if value is None else f"{name}={as_text(value)}"
            raise UserError(
                f"This log was prepared with {had}, but the settings or their preset ask for "
                f"{as_text(checked[name])}. Prepare it again from its source, with the same ones."
            )
    return Settings.of(**checked | fixed)


def load_with(data: Data, settings: Settings, frames: Mapping[str, Any] | None = None) -> Log:
    if isinstance(data, Log):
        log = data
    elif header := prepared.read_header(data):
        log = prepared.read_log(data, header)
    else:
        log = _prepare(data, settings, frames or {})
    check_log(log, settings)
    if settings.max_users is not None and settings.max_users < log.num_users:
        log = sample_users(log, settings.max_users)
    prepared_with = settings.of_log()
    return dataclasses.replace(log, prepared_with=prepared_with, source=source_name(data))


def _prepare(source: Source, settings: Settings, frames: Mapping[str, Any]) -> Log:
    hints = {name: getattr(settings, name) for name in (*HINTS, "event_columns")}
    rows = read_events(source, **hints)
    users, items = (frames.get(name, getattr(settings, name)) for name in SIDE_TABLES)
    if "columns" not in rows.reading:
        # A column may still be meant for the user or item table.
        tables = {"user_column": users, "item_column": items, "category_column": items}
        given = (name for name in (*HINTS, *tables) if getattr(settings, name))
        if idle := [name for name in given if tables.get(name) is None]:
            raise UserError(f"--{idle[0]} needs a table, and these events come from none.")
    if settings.profiles or settings.user_columns:
        rows = _with_attributes(rows, source, users, settings)
    if not settings.profiles:
        rows = dataclasses.replace(rows, profile={})
    if settings.categories:
        rows = with_categories(rows, source, items, settings.item_column, settings.category_column)
    else:
        rows = dataclasses.replace(rows, categories=None)
    return prepare(
        rows,
        min_user_events=settings.min_user_events,
        min_item_events=settings.min_item_events,
        ties=settings.ties,
    )


def _with_attributes(rows: Rows, source: Source, users: Any, settings: Settings) -> Rows:
    from jaxsim.data.attributes import UserTable, with_profile, with_user_columns  # and pyarrow

    table = UserTable(users, source, settings.user_column)
    if settings.user_columns:
        rows = with_user_columns(rows, table, settings.user_columns)
    if not settings.profiles:
        return rows
    # The attribute of `--infer` is not left out on that account, which would change the results.
    private = list(dataclasses.replace(settings, infer=None).user_columns)
    return with_profile(rows, table, settings.profile_columns, private)


def _prepared_with(data: Data) -> dict[str, Any] | None:
    if isinstance(data, Log):
        return data.prepared_with
    if (header := prepared.read_header(data)) is None:
        return None
    return Settings(**check_settings(Scope.LOG, header["prepared_with"])).of_log()
