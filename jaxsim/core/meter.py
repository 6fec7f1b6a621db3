"""Computes the measures from epochs' records: for each user, and as means over users and groups.

The same code serves the compiled step, in float32, and the runner's tables, in float64.
"""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.core.measures import BUILT_IN, IN_GROUP, Measure, is_weighted_by_events
from jaxsim.core.params import Params
from jaxsim.core.records import UserRecord, select_epochs
from jaxsim.core.stacking import stack
from jaxsim.core.user_results import UserResults, full_results, user_results
from jaxsim.errors import UserError
from jaxsim.platforms import program

Values = dict[str, Any]  # arrays by a measure's name


@dataclasses.dataclass(frozen=True)
class Meter:
    """Knows which measures and groups a run has.

    A pooled measure has two values for each user: among everyone, and within the user's group.
    """

    custom: tuple[Measure, ...]  # those that were asked for, ours among them
    groups: tuple[tuple[str, int], ...]  # the name and number of each group that has anyone in it

    def by_user(self, params: Params, epoch: jax.Array, record: UserRecord) -> Values:
        """float32[U] for each measure of one epoch. It can be traced."""
        values = _built_in_values(user_results(params, epoch, record))
        values |= self.custom_values(params, epoch, record)
        return {name: jnp.asarray(column, jnp.float32) for name, column in values.items()}

    def by_epoch_and_user(self, params: Params, first_epoch: int, records: UserRecord) -> Values:
        """float64[E, U] for each measure, from E epochs' records on the host."""
        epochs = np.arange(first_epoch, first_epoch + len(records.choice), dtype=np.int32)
        precise = jax.tree.map(lambda x: x.astype(float) if x.dtype.kind == "f" else x, records)
        values = _built_in_values(user_results(on_host(params), epochs, precise))
        if self.custom:
            compute = functools.partial(_compiled_custom_values, self, params)
            found = stack([compute(e, select_epochs(records, e - first_epoch)) for e in epochs])
            values |= {measure.name: found.pop(measure.name) for measure in self.custom} | found
        return {name: np.asarray(column, float) for name, column in values.items()}

    def custom_values(self, params: Params, epoch: jax.Array, record: UserRecord) -> Values:
        """float32[U] for each of the `custom` measures, in one epoch."""
        values = {}
        for measure in self.custom:
            results = full_results(params, epoch, record, measure.list_length)
            if not measure.pooled:
                values[measure.name] = jnp.where(results.present, _column(measure, results), 0)
                continue
            groups = jnp.stack([params.group == number for _, number in self.groups])
            # Under `vmap`, whatever does not depend on `among` is computed once.
            among = jax.vmap(functools.partial(_column_among, measure, results))
            pools = among(jnp.vstack([results.among, groups]))
            values[measure.name] = pools[0]
            values[measure.name + IN_GROUP] = jnp.where(groups, pools[1:], 0).sum(axis=0)
        return values

    def means(self, params: Params, values: Values) -> tuple[Values, dict[str, Values]]:
        """The means over the last axis, which is the users: for everyone, and for each group."""
        history_lengths = params.sizes.events.sum(axis=1)
        in_group = {one.name: one.name + IN_GROUP for one in self.custom if one.pooled}

        def means_among(members: Any, columns: dict[str, str]) -> Values:
            means = {}
            for name in (name for name in values if name not in in_group.values()):
                weight = members * history_lengths if is_weighted_by_events(name) else members
                means[name] = (values[columns.get(name, name)] * weight).sum(axis=-1) / weight.sum()
            return means

        by_group = {name: means_among(params.group == at, in_group) for name, at in self.groups}
        return means_among(params.group >= 0, {}), by_group

    def columns(self, params: Params, values: Values) -> Values:
        """The means under the names of `epochs.csv`, where a group's are `GROUP_measure`."""
        overall, by_group = self.means(params, values)
        return overall | {
            f"{group}_{name}": mean
            for group, means in by_group.items()
            for name, mean in means.items()
        }


def on_host(params: Params) -> Params:
    """`params` with NumPy arrays in the fields that measures read."""
    fields = ("menu", "sizes", "group", "privacy_lambda")
    return params.replace(**{name: jax.device_get(getattr(params, name)) for name in fields})


_compiled_custom_values = program(Meter.custom_values, static_argnums=0)


def _column_among(measure: Measure, results: UserResults, among: jax.Array) -> jax.Array:
    return _column(measure, results.replace(among=among))


def _column(measure: Measure, results: UserResults) -> jax.Array:
    assert measure.function is not None
    column, shape = measure.function(results), results.group.shape
    if column is None or np.shape(column) not in (shape, () if measure.pooled else shape):
        found = "None" if column is None else f"the shape {np.shape(column)}"
        raise UserError(
            f"The measure {measure.name} gave {found}. "
            f"Give a number for each of the {shape[0]:,} users."
        )
    return jnp.broadcast_to(jnp.asarray(column, jnp.float32), shape)


def _built_in_values(results: UserResults) -> Values:
    """A user who is absent counts as 0."""
    found = {name: one.function(results) for name, one in BUILT_IN.items() if one.function}
    found = {name: column for name, column in found.items() if column is not None} | results.metrics
    if results.present is None:
        return found
    return {name: column * results.present for name, column in found.items()}
