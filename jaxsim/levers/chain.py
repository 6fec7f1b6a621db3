"""Several levers as one."""

import zlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from jaxsim.data.events import Events
from jaxsim.errors import UserError
from jaxsim.levers.base import METHODS, Lever
from jaxsim.levers.inputs import Lists, Outcome, Uses, World
from jaxsim.programs import call
from jaxsim.shapes import assert_like, strongly_typed
from jaxsim.users.policy import Offer

States = dict[str, Any]  # each lever's state, by its name


class Chain(Lever):
    """A lever that applies `levers` in turn. Its state is a dict of their states, by class name.

    It checks the shapes that each lever gives back, as a wrong one could broadcast in silence.
    """

    levers: tuple[Lever, ...] = ()

    @property
    def names(self) -> list[str]:
        """The keys of the state. A class's second lever is `Name_2`."""
        return [
            name if not repeat else f"{name}_{repeat + 1}"
            for name, repeat in self._classes_in_turn()
        ]

    @property
    def needs_cold(self) -> bool:  # type: ignore[override]
        return any(lever.needs_cold for lever in self.levers)

    @property
    def changes(self) -> list[tuple[int, str]]:
        """The epoch of each change and its lever's name, in order. Only the host can ask."""
        found = []
        for name, lever in zip(self.names, self.levers, strict=True):
            found += lever.changes if isinstance(lever, Chain) else [(int(lever.changes_at), name)]
        return sorted(change for change in found if change[0] > 0)

    def overrides(self, *methods: str) -> bool:
        """Whether any lever has one of these methods. If none has, the step leaves its work out."""
        return any(method in one._overridden.split() for one in self.levers for method in methods)

    def init(self, world: World) -> States:
        turns = self._turns("init", world)
        states = {name: call(lever, "init", its_world) for name, lever, its_world in turns}
        return strongly_typed(dict.fromkeys(self.names, ()) | states)

    def perturb(self, events: Events, world: World) -> Events:
        return self._changed("perturb", None, events, world)

    def perturb_training(self, events: Events, world: World) -> Events:
        return self._changed("perturb_training", None, events, world)

    def set_presence(self, state: States, present: jax.Array, world: World) -> jax.Array:
        return self._changed("set_presence", state, present, world)

    def set_lambda(self, state: States, privacy_lambda: jax.Array, world: World) -> jax.Array:
        return self._changed("set_lambda", state, privacy_lambda, world)

    def announce_change(self, state: States, told: jax.Array, world: World) -> jax.Array:
        return self._changed("announce_change", state, told, world)

    def offer(self, state: States, offer: Offer, world: World) -> Offer:
        return self._changed("offer", state, offer, world)

    def disclose(self, state: States, shown: jax.Array, world: World) -> tuple[States, jax.Array]:
        return self._advanced("disclose", "shown", state, shown, world)

    def set_uses(self, state: States, uses: Uses, world: World) -> tuple[States, Uses]:
        return self._advanced("set_uses", "uses", state, uses, world)

    def set_lists(self, state: States, lists: Lists, shown: jax.Array, world: World) -> Lists:
        return self._changed("set_lists", state, lists, world, shown)

    def settle(self, state: States, outcome: Outcome, world: World) -> tuple[States, Outcome]:
        after = dict(state)
        for name, lever, its_world in self._turns("settle", world):
            copy = outcome.replace(metrics=dict(outcome.metrics))  # The lever may edit the dict.
            changed = call(lever, "settle", state[name], copy, its_world)
            if not (isinstance(changed, tuple) and isinstance(changed[-1], Outcome)):
                raise UserError(f"{name}.settle must give back its state and the outcome.")
            # A lever may add metrics, each with a number for every user.
            metrics = {k: jnp.asarray(v, jnp.float32) for k, v in changed[-1].metrics.items()}
            expected = state[name], outcome.replace(metrics=dict.fromkeys(metrics, outcome.cost))
            changed = (*changed[:-1], changed[-1].replace(metrics=metrics))
            what = f"The (state, outcome) that {name}.settle gives"
            after[name], outcome = assert_like(expected, changed, what)
        return after, outcome

    def end_epoch(self, state: States, outcome: Outcome, world: World) -> States:
        after = dict(state)
        for name, lever, its_world in self._turns("end_epoch", world):
            changed = call(lever, "end_epoch", state[name], outcome, its_world)
            after[name] = assert_like(state[name], changed, f"What {name}.end_epoch gives")
        return after

    @property
    def _overridden(self) -> str:
        """A subclass that replaces a method has it, whatever its levers have."""
        own = (m for m in METHODS if getattr(type(self), m) is not getattr(Chain, m))
        return " ".join(["init", *own, *filter(self.overrides, METHODS)])

    def _changed(
        self, method: str, state: States | None, value: Any, world: World, *more: Any
    ) -> Any:
        """`value` after each lever's `method`, which is one that gives no state back."""
        for name, lever, its_world in self._turns(method, world):
            its_state = () if state is None else (state[name],)
            changed = call(lever, method, *its_state, value, *more, its_world)
            value = assert_like(value, changed, f"What {name}.{method} gives")
        return value

    def _advanced(
        self, method: str, called: str, state: States, value: Any, world: World
    ) -> tuple[States, Any]:
        """The states and `value` after each lever's `method`, which gives both back."""
        after = dict(state)
        for name, lever, its_world in self._turns(method, world):
            changed = call(lever, method, state[name], value, its_world)
            what = f"The (state, {called}) that {name}.{method} gives"
            after[name], value = assert_like((state[name], value), changed, what)
        return after, value

    def _classes_in_turn(self) -> list[tuple[str, int]]:
        """Each lever's class name, and how many levers of that name come before it."""
        names = [lever._name for lever in self.levers]
        return [(name, names[:place].count(name)) for place, name in enumerate(names)]

    def _turns(self, method: str, world: World) -> Iterator[tuple[str, Lever, World]]:
        """Each lever that has `method`, with its name and a world whose keys are its own.

        A key follows the lever's name, so that adding a lever changes no other lever's draws.
        """

        def key(root: jax.Array, label: str, epoch: jax.Array | int) -> jax.Array:
            named = jax.random.fold_in(root, zlib.crc32(label.encode()) >> 1)
            return jax.random.fold_in(named, epoch)

        if method in ("init", "perturb", "perturb_training"):
            world = world.replace(epoch=jnp.int32(0))
        turns = zip(self.names, self.levers, self._classes_in_turn(), strict=True)
        for name, lever, (class_name, repeat) in turns:
            if method not in lever._overridden.split():
                continue
            its_world = world.replace(
                key=key(world.key, f"{class_name}.{method}.{repeat}", world.epoch),
                init_key=key(world.init_key, f"{class_name}.init.{repeat}", 0),
            )
            yield name, lever, its_world
