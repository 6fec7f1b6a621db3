"""A mechanism's result: the paper's split rule and choice space (§2.2), as data."""

from collections.abc import Callable

import jax
import numpy as np
from flax import struct

from jaxsim.data.log import Log
from jaxsim.errors import UserError

MAX_OPTIONS = 4096
MAX_SEGMENTS = 1024
MAX_USER_OPTIONS = 2**27  # users x options: half a gigabyte for each table that a policy keeps

Array = np.ndarray | jax.Array


class Menu(struct.PyTreeNode):
    segment: Array  # int[N]: the segment of each event of the histories, from 0
    options: Array  # bool[K, S]: the segments that each option discloses
    valid: Array | None = None  # bool[U, K]: the options that each user has; None for all
    attribute_segment: Array | None = None  # int[A]: set by `offer_profile`


Mechanism = Callable[[Log], Menu]


def check_size(name: str, options: int, segments: int) -> None:
    if options > MAX_OPTIONS or segments > MAX_SEGMENTS:
        raise UserError(
            f"The menu of {name} is past the limit of {MAX_OPTIONS:,} options (separate:12, "
            f"or separate:11 with --profiles) and {MAX_SEGMENTS:,} segments. Use fewer segments."
        )


def build_menu(mechanism: Mechanism, histories: Log, name: str) -> Menu:
    """Calls `mechanism` and checks what it gave: on the device, a bad index would be silent."""

    def require(condition: object, rule: str) -> None:
        if not condition:
            raise UserError(f"Mechanism {name} must {rule}.")

    menu = mechanism(histories)
    require(isinstance(menu, Menu), "return a jaxsim.Menu")
    segment, options = np.asarray(menu.segment), np.asarray(menu.options)
    require(
        options.ndim == 2 and options.size and np.isin(options, (0, 1)).all(),
        "give `options` as booleans, with a row an option and a column a segment",
    )
    segments, users = options.shape[1], histories.num_users
    count = len(options) * (2 if histories.profile else 1)
    check_size(name, count, segments)
    require(
        users * max(count, segments) <= MAX_USER_OPTIONS,
        f"offer fewer options, or --max_users must be lower: {users:,} users x {count:,} options "
        f"is past the limit of {MAX_USER_OPTIONS:,}",
    )
    require(
        segment.shape == (histories.num_events,) and segment.dtype.kind in "biu",
        f"give `segment` as one integer for each of the {histories.num_events:,} events",
    )
    require(
        segment.min() >= 0 and segment.max() < segments,
        f"number its segments from 0 to {segments - 1}, as `options` has {segments} columns",
    )
    shape = (users, len(options))
    valid = np.ones(shape, bool) if menu.valid is None else np.asarray(menu.valid, bool)
    require(
        valid.shape == shape and valid.any(axis=1).all(),
        f"give `valid` the shape {shape}, with at least one option for each user",
    )
    require(menu.attribute_segment is None, "leave `attribute_segment` to --profiles")
    menu = Menu(segment.astype(np.int32), options.astype(bool), valid)
    return offer_profile(menu, histories) if histories.profile else menu


def offer_profile(menu: Menu, histories: Log) -> Menu:
    """The profile becomes one more segment (§4.3): option K + k is option k with it."""
    count, segments = menu.options.shape
    valid, has_profile = np.asarray(menu.valid), histories.has_attribute.any(axis=1, keepdims=True)
    return Menu(
        segment=menu.segment,
        options=np.column_stack([np.tile(menu.options, (2, 1)), np.arange(2 * count) >= count]),
        valid=np.hstack([valid, valid & has_profile]),
        attribute_segment=np.full(len(histories.profile), segments, np.int32),
    )
