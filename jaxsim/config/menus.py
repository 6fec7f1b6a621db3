"""A run's menu, and how much each user has in each of its segments."""

import jax
import numpy as np

from jaxsim.config.settings import Settings
from jaxsim.config.snapshot import Snapshot
from jaxsim.data.log import Log
from jaxsim.mechanisms.menu import Array, Mechanism, Menu, build_menu
from jaxsim.setting_types import name_of
from jaxsim.users.costs import Sizes


def menu_for(snapshot: Snapshot, mechanism: Mechanism, histories: Log, settings: Settings) -> Menu:
    """A mechanism is called once for all the runs on the same histories, whatever their seeds."""
    spec, each_attribute = settings.mechanism, settings.profile_split == "separate"
    return snapshot.once(
        (spec if isinstance(spec, str) else id(spec), settings.of_histories(), each_attribute),
        lambda: build_menu(mechanism, histories, name_of(spec), each_attribute),
    )


def segment_sizes(menu: Menu, histories: Log) -> Sizes:
    segments = menu.options.shape[1]

    def count(user: np.ndarray, segment: Array) -> jax.Array:
        counts = np.bincount(user * segments + segment, minlength=histories.num_users * segments)
        return jax.device_put(counts.reshape(-1, segments).astype(np.int32))

    user, attribute = np.nonzero(histories.has_attribute)
    segment = attribute if menu.attribute_segment is None else menu.attribute_segment[attribute]
    return Sizes(count(histories.user, menu.segment), count(user, segment))
