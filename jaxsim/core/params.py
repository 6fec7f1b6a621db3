"""The arrays that define a run: its data, its menu, its users and its components."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

from jaxsim.component import Component
from jaxsim.core.keys import Purpose, key_for
from jaxsim.core.measures import result_epochs
from jaxsim.core.ranking import Evaluation
from jaxsim.data.events import Events
from jaxsim.errors import UserError
from jaxsim.levers.chain import Chain, States
from jaxsim.levers.inputs import World
from jaxsim.mechanisms.menu import Menu
from jaxsim.recommenders.base import Recommender
from jaxsim.recommenders.utilities import Utility
from jaxsim.setting import Scope, Setting, types_declared_by
from jaxsim.setting_types import SettingType, cast, suggest
from jaxsim.users.costs import Cost, Sizes, checked_cost
from jaxsim.users.policy import Offer, Policy


class Params(struct.PyTreeNode):
    """What `make` prepared, as a pytree of arrays. No step changes it."""

    events: Events  # the users' histories
    key: jax.Array  # every draw of the run follows from it
    menu: Menu
    sizes: Sizes
    offer: Offer
    evaluation: Evaluation
    group: jax.Array  # int32[U]: each user's group
    gain: jax.Array  # float32[U]: Eq. 13's gain from disclosing everything, for a unit of cost
    privacy_lambda: jax.Array  # float32[U]: λ, the weight of privacy in each user's reward
    indifferent: jax.Array  # bool[U]: users with w = 0 who always disclose
    policy: Policy
    recommender: Recommender
    levers: Chain
    retrain_every: int = struct.field(pytree_node=False)
    cost: Cost = struct.field(pytree_node=False)
    utility: Utility = struct.field(pytree_node=False)
    # Gives every setting's declaration, by which `set` checks a name and a value.
    declarations: Callable[[], Mapping[str, Setting]] = struct.field(pytree_node=False)
    # The last two are only for measures, and None unless one needs them.
    attribute: jax.Array | None = None  # int32[U]: each user's class of `--infer`, or -1
    categories: dict[str, jax.Array] | None = None  # by name, bool[I]: the items that have it

    @property
    def result_epochs(self) -> int:
        return result_epochs(self.retrain_every, self.policy.sees_every_option)

    def set(self, **values: Any) -> "Params":
        """A copy with other values for numeric settings of the model, the policy or a lever.

        A name is a flag's, or that of a numeric field of your own component. A value may be traced.
        """
        params = self
        for name, value in values.items():
            components = [params.policy, params.recommender, *params.levers.levers]
            owners = [at for at, one in enumerate(components) if name in _numeric_fields(one)]
            if len(owners) != 1:
                raise UserError(f"Cannot set {name}. {self._why_not(name, components)}")
            owner = components[owners[0]]
            declared = types_declared_by(type(owner)).get(name)
            value = _like_field(name, getattr(owner, name), value, declared)
            components[owners[0]] = owner.replace(**{name: value})
            policy, recommender, *levers = components
            params = params.replace(
                policy=policy,
                recommender=recommender,
                levers=params.levers.replace(levers=(*levers,)),
            )
        return params

    def world(self, epoch: jax.Array | int, levers: States | None = None) -> World:
        # What levers may know in this epoch. From their states, they set λ and who is present.
        key, everything = key_for(self.key, Purpose.LEVERS), jnp.ones(self.sizes.events.shape, bool)
        world = World(
            key=key,
            init_key=key,
            epoch=jnp.int32(epoch),
            options=jnp.asarray(self.menu.options),
            offer=self.offer,
            sizes=self.sizes,
            full_cost=checked_cost(self.cost, everything, self.sizes),
            group=self.group,
            sensitivity=self.privacy_lambda,
            indifferent=self.indifferent,
            present=jnp.ones(len(self.group), bool),
            num_items=self.events.num_items,
        )
        if levers is None:
            return world
        world = world.replace(present=self.levers.set_presence(levers, world.present, world))
        return world.replace(sensitivity=self.levers.set_lambda(levers, world.sensitivity, world))

    def _why_not(self, name: str, components: list[Any]) -> str:
        settable = [field for component in components for field in _numeric_fields(component)]
        declared = self.declarations().get(name)
        is_field = any(hasattr(component, name) for component in components)
        if name in settable:
            return "Two components have a field of that name. Rename one of the fields."
        if declared is None and not is_field:
            hint = suggest(name, [*settable, *self.declarations()])
            return f"It is unknown.{hint} These can be set: {', '.join(settable) or 'none'}."
        if declared is None or not declared.type.numeric:
            return "It is not numeric. Give it to make."
        if declared.scope == Scope.LEVER and not is_field:
            return f"It belongs to a lever that make was not given. Call make with {name}=..."
        if declared.scope in (Scope.MODEL, Scope.POLICY) and not is_field:
            return f"This run's {declared.scope.name.lower()} has no such setting."
        return "It is used only inside make, or fixes an array's shape. Give it to make."


def _numeric_fields(component: Component) -> list[str]:
    """The fields that hold traced numbers."""
    fields = (f for f in dataclasses.fields(component) if f.metadata.get("pytree_node", True))
    return [field.name for field in fields if jax.tree.leaves(getattr(component, field.name))]


def _like_field(name: str, old: Any, value: Any, declared: SettingType | None) -> Any:
    """`value` in the shape and type of `old`, so that nothing has to be compiled again."""
    if isinstance(old, tuple):
        values = list(value) if isinstance(value, list | tuple) or np.ndim(value) else [value]
        if len(values) not in (1, len(old)):
            raise UserError(f"{name} must keep its {len(old)} numbers, and has {len(values)}.")
        values = values if len(values) > 1 else values * len(old)
        return tuple(_like_field(name, *pair, declared) for pair in zip(old, values, strict=True))
    if np.shape(value) != np.shape(old):
        raise UserError(
            f"{name} must have the shape {np.shape(old)}, not {np.shape(value)}. "
            "To try several values, call set under jax.vmap."
        )
    if declared and not isinstance(value, jax.core.Tracer):
        for number in np.ravel(value).tolist():
            cast(name, declared, number)
    array = value if isinstance(value, jax.Array) else np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise UserError(f"{name} must be a number, not {value!r}.")
    # A field that was given a whole number, as in Streak:1, may still be set to a fraction.
    is_fraction = array.dtype.kind == "f" and old.dtype.kind != "f"
    return jnp.asarray(array, jnp.float32 if is_fraction else old.dtype)
