"""GRU4Rec (Hidasi et al., 2016): one GRU layer, with tied input and output embeddings."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax import struct

from jaxsim.data.events import Events
from jaxsim.recommenders.base import Model
from jaxsim.recommenders.dropout import dropout_scale
from jaxsim.recommenders.gru import recur
from jaxsim.recommenders.losses import Rivals, ranking_loss, shared_sampler
from jaxsim.recommenders.sequences import Pairs, next_item_batches
from jaxsim.recommenders.training import Batch, GradientRecommender, Shuffle

EMBEDDING_STD = 0.1

# What each recipe changes in GRU4Rec's defaults.
RECIPES: dict[str, dict[str, Any]] = {
    "fast": {},
    "paper": {
        "optimizer": "adam",
        "learning_rate": 1e-3,
        "embedding_rate_factor": 1.0,
        "pass_through": 0.0,
        "average_weights": False,
        "stopping_metric": "ndcg",
        "patience": 8,
        "min_gain": 0.0,
        "negatives": 16,
        "shared_negatives": False,
    },
}


class Network(nn.Module):
    num_items: int
    width: int
    pass_through: float = 0.0  # shapes the initial weights only

    def setup(self) -> None:
        uniform = nn.initializers.variance_scaling(1 / 3, "fan_in", "uniform")

        def passing_through(key: jax.Array, shape: Any, dtype: Any = jnp.float32) -> jax.Array:
            # The state starts as a fading mean of the inputs, which saves a pass of training.
            return uniform(key, shape, dtype) + self.pass_through * jnp.eye(self.width)

        self.embedding = self.param(
            "embedding", nn.initializers.normal(EMBEDDING_STD), (self.num_items, self.width)
        )
        self.reset = nn.Dense(self.width, kernel_init=uniform)
        self.update = nn.Dense(self.width, kernel_init=uniform)
        self.new = nn.Dense(self.width, kernel_init=passing_through)
        self.recurrent = self.param("recurrent", uniform, (self.width, 3 * self.width))

    def __call__(self, inputs: jax.Array, restart: jax.Array) -> jax.Array:
        """States [L, B, H] from embedded items [L, B, H], restarting where `restart` [L, B]."""
        flat, gates = inputs.reshape(-1, self.width), (self.reset, self.update, self.new)
        drive = tuple(gate(flat).reshape(inputs.shape) for gate in gates)
        return recur(drive, self.recurrent, 1 - restart[..., None].astype(inputs.dtype))


class GRU4Rec(GradientRecommender, kw_only=True):
    """The defaults are the fast recipe. `docs/recommenders.md` explains each field."""

    learning_rate: float = 2e-3
    embedding_rate_factor: float = 5.0
    patience: int = 1
    min_gain: float = 0.01
    max_passes: int = 200
    dropout: float = 0.2
    pass_through: float = 2.0
    optimizer: str = struct.field(pytree_node=False, default="rmsprop")
    average_weights: bool = struct.field(pytree_node=False, default=True)
    stopping_metric: str = struct.field(pytree_node=False, default="log_rank")
    width: int = struct.field(pytree_node=False, default=128)
    context: int = struct.field(pytree_node=False, default=32)
    batch_rows: int = struct.field(pytree_node=False, default=16)
    loss: str = struct.field(pytree_node=False, default="softmax")
    negatives: int = struct.field(pytree_node=False, default=256)
    shared_negatives: bool = struct.field(pytree_node=False, default=True)

    def init(self, key: jax.Array, training: Events) -> Model:
        inputs, restart = jnp.zeros((1, 1, self.width)), jnp.ones((1, 1), bool)
        return Network(training.num_items, self.width, self.pass_through).init(key, inputs, restart)

    def batches(self, training: Events) -> Shuffle:
        shuffle_pairs = next_item_batches(training, self.batch_rows, self.context)
        draw_shared = shared_sampler(training.item_counts(), self.negatives)

        def draw_rivals(key: jax.Array) -> Rivals:
            if self.loss == "full_softmax":
                return Rivals(jnp.arange(training.num_items), 0.0)
            if self.shared_negatives:
                return draw_shared(key)
            shape = (self.batch_rows * self.context, self.negatives)
            return Rivals(jax.random.randint(key, shape, 0, training.num_items), 0.0)

        def shuffle(key: jax.Array) -> tuple[jax.Array, Callable[[jax.Array], Batch]]:
            pair_key, rival_key = jax.random.split(key)
            steps, pairs_at = shuffle_pairs(pair_key)
            return steps, lambda at: (pairs_at(at), draw_rivals(jax.random.fold_in(rival_key, at)))

        return shuffle

    def objective(self, params: Model, key: jax.Array, batch: tuple[Pairs, Rivals]) -> jax.Array:
        (pairs, rivals), embedding = batch, params["params"]["embedding"]
        target, size = pairs.target.ravel(), pairs.target.size
        # One gather, so that the gradient is one scatter into one table.
        wanted = jnp.concatenate([pairs.item.ravel(), target, rivals.item.ravel()])
        inputs, own, others = jnp.split(embedding[wanted], [size, 2 * size])

        scale = dropout_scale(key, self.dropout, (2, *inputs.shape))
        inputs = (inputs * scale[0]).reshape(*pairs.item.shape, -1)
        states = _states(params, inputs, pairs.restart).reshape(size, -1) * scale[1]

        scores = _match(states, others.reshape(*rivals.item.shape, -1))
        losses = ranking_loss(self.loss, target, (states * own).sum(axis=-1), rivals, scores)
        return jnp.mean(losses * pairs.real.ravel())

    def score(
        self, model: Model, view: Events, users: jax.Array, items: jax.Array | None
    ) -> jax.Array:
        embedding = model["params"]["embedding"]
        context, real = view.latest(users, self.context)
        # Restarting after every padded slot leaves an empty history one step on a zero input.
        restart = ~jnp.pad(real[:-1], ((1, 0), (0, 0)))
        states = _states(model, embedding[context] * real[..., None], restart)
        candidates = embedding if items is None else embedding[items]
        return _match(states[-1], candidates, jax.lax.Precision.HIGHEST)


def _states(params: Model, inputs: jax.Array, restart: jax.Array) -> jax.Array:
    network = Network(*params["params"]["embedding"].shape)
    return jnp.asarray(network.apply(params, inputs, restart))


def _match(
    states: jax.Array, candidates: jax.Array, precision: jax.lax.Precision | None = None
) -> jax.Array:
    """Scores [T, n] of `candidates`, which are shared [n, H] or each state's own [T, n, H]."""
    pattern = "th,nh->tn" if candidates.ndim == 2 else "th,tnh->tn"
    return jnp.einsum(pattern, states, candidates, precision=precision)
