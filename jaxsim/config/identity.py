"""A run's identity: everything that its results depend on, as JSON values."""

import hashlib
from typing import Any

import jax
import numpy as np

from jaxsim.config import registry
from jaxsim.config.declarations import declarations
from jaxsim.config.holdout import Holdout
from jaxsim.config.settings import GENERAL
from jaxsim.mechanisms.menu import Menu
from jaxsim.setting import Scope
from jaxsim.setting_types import name_of


def identity_of(holdout: Holdout, menu: Menu, policy: Any, recommender: Any) -> dict[str, Any]:
    """The values in force, whether a flag, a preset, a recipe or a default gave them."""
    settings, components = holdout.settings, {Scope.MODEL: recommender, Scope.POLICY: policy}
    values = {}
    for name, declared in declarations().items():
        is_idle = declared.needs and declared.needs not in settings.of_components
        if is_idle or not declared.identifies:
            continue
        if name in registry.BUILT_IN:
            value = name_of(getattr(settings, name))
        elif name in GENERAL:
            value = getattr(settings, name)
        elif declared.scope in components:
            value = np.asarray(getattr(components[declared.scope], name, None)).tolist()
        else:
            value = settings.of_components.get(name, declared.default)
        values[name] = list(value) if isinstance(value, tuple) else value
    shares = settings.shares or (1.0,) * len(settings.weights)
    return values | {
        "shares": [share / sum(shares) for share in shares],
        "profile_columns": list(holdout.log.profile) or None,
        "data": holdout.log.fingerprint(),
        # A plug-in's code does not fix its menu: it may read a file, or draw without a seed.
        "menu": digest((np.asarray(menu.segment, "<i4"), menu.options, menu.valid)),
    }


def digest(arrays: Any) -> str:
    """A hash of the values in a pytree of arrays, and not of their shapes."""
    hashed = hashlib.sha256()
    for leaf in jax.tree.leaves(arrays):
        is_key = jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)
        hashed.update(np.asarray(jax.random.key_data(leaf) if is_key else leaf).tobytes())
    return hashed.hexdigest()
