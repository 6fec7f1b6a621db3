"""How much better each user could have done with their best option, the model held fixed."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.data.events import Events
from jaxsim.recommenders.base import Model
from jaxsim.simulation.calibration import fit
from jaxsim.simulation.keys import Purpose, key_for
from jaxsim.simulation.step import Run, State, averaged_epochs, disclose, reported, settle

MODELS = 3


def regrets(events: Events, run: Run, state: State, epochs: int) -> np.ndarray | None:
    """float64[U]. None for a model with weights for each user, which cannot score other options."""
    if run.recommender.per_user_weights:
        return None
    averaged, window = averaged_epochs(run, epochs), run.result_epochs
    choice = np.asarray(state.recent.choice)[averaged % window]
    allowed = np.asarray(run.offer.allowed)
    if (allowed.sum(axis=1) == 1).all():
        return np.zeros(len(allowed))
    tables = []
    for epoch in averaged[averaged % run.retrain_every == 0][-MODELS:].astype(np.int32):
        view = _view(events, run, state, epoch)
        model, _ = fit(run.recommender, key_for(run.key, Purpose.TRAINING, epoch), view)
        tables.append(_rewards(events, epoch, run, state, model, view))
    reward = np.mean(tables, axis=0, dtype=float).T
    best = np.where(allowed, reward, -np.inf).max(axis=1, keepdims=True)
    return np.maximum(best - np.take_along_axis(reward, choice.T, axis=1), 0).mean(axis=1)


@jax.jit
def _view(events: Events, run: Run, state: State, epoch: jax.Array) -> Events:
    results = jax.tree.map(lambda leaf: leaf[epoch % run.result_epochs], state.recent)
    shown = results.segments(jnp.asarray(run.menu.options))
    return disclose(reported(events, run), run.menu, shown)


@jax.jit
def _rewards(
    events: Events, epoch: jax.Array, run: Run, state: State, model: Model, trained_on: Events
) -> jax.Array:
    """float32[K, U]: each option's reward, had each user taken it."""
    levers, told, popularity = run.chain(epoch), reported(events, run), trained_on.item_counts()

    def reward(option: jax.Array) -> jax.Array:
        choice = jnp.full(len(run.group), option)
        states, shown = levers.disclose(state.levers, jnp.asarray(run.menu.options)[choice])
        view = disclose(told, run.menu, shown)
        ranks = run.evaluation.rank(run.recommender, model, popularity, events, view)
        return settle(run, levers, states, ranks, choice, choice, shown)[1].reward

    return jax.lax.map(reward, jnp.arange(len(run.menu.options)))
