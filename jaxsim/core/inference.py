"""`inference_auc`: how well the platform can tell an attribute from the data that it holds.

A ridge classifier is cross-validated over users. A better one may find more, so this is a lower
bound on what leaks.
"""

import jax
import jax.numpy as jnp

from jaxsim.core.list_measures import share_below, with_effects
from jaxsim.core.user_results import UserResults
from jaxsim.data.events import Events
from jaxsim.recommenders.embeddings import add_rows

FOLDS = 5
RIDGE = 1.0  # for features that have a length of 1
STEPS = 6  # of conjugate gradients


def inference_auc(users: UserResults, classes: int) -> jax.Array:
    """The mean AUC of the first `classes`, each against the rest, or 0.5 if there is no rest."""
    known = users.attribute >= 0
    # Users are dealt to the folds class by class, so that all folds have the same mix.
    fold = jnp.argsort(jnp.argsort(users.attribute)) % FOLDS

    def against_the_rest(wanted: jax.Array) -> tuple[jax.Array, jax.Array]:
        positive = users.attribute == wanted
        scores = cross_validated(users.held, positive, known, fold)
        return _auc(scores, positive, known, users.among)

    values, testable = jax.lax.map(against_the_rest, jnp.arange(classes))
    mean = jnp.where(testable[:, None], values, 0).sum(axis=0) / jnp.maximum(testable.sum(), 1)
    return jnp.where(testable.any(), mean, 0.5)


def cross_validated(
    held: Events, positive: jax.Array, known: jax.Array, fold: jax.Array
) -> jax.Array:
    """float32[U]: each user's score, from the ridge regression on the other folds' users.

    It has no intercept, and the labels are centred. So all who disclose nothing score exactly 0,
    where an intercept would rank them by their fold.
    """
    trains = known[:, None] & (fold[:, None] != jnp.arange(FOLDS))  # [U, FOLDS]
    share = (trains & positive[:, None]).sum(axis=0) / jnp.maximum(trains.sum(axis=0), 1)
    user, feature, size = _features(held)
    counts = jnp.zeros(held.num_users, jnp.int32).at[user].add(1, mode="drop")
    scale = jax.lax.rsqrt(jnp.maximum(counts, 1).astype(jnp.float32))[:, None]

    def similarities_times(weights: jax.Array) -> jax.Array:
        """X Xᵀ times `weights` [U, FOLDS], without making either."""
        of_users = jnp.pad(scale * weights, ((0, 1), (0, 0)))  # The last row is for padding.
        by_feature = add_rows(jnp.zeros((size, FOLDS)), feature, of_users[user])
        return scale * add_rows(of_users, user, by_feature[feature])[:-1]

    def improve(_: int, carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        scores, residual, direction = carry
        change = similarities_times(direction)
        image, norm = trains * change + RIDGE * direction, _dot(residual, residual)
        length = norm / _dot(direction, image)
        residual -= length * image
        direction = residual + _dot(residual, residual) / norm * direction
        return scores + length * change, residual, direction

    labels = trains * (positive[:, None] - share)
    scores, _, _ = jax.lax.fori_loop(0, STEPS, improve, (jnp.zeros_like(labels), labels, labels))
    return jnp.take_along_axis(scores, fold[:, None], axis=1)[:, 0]


def _features(held: Events) -> tuple[jax.Array, jax.Array, int]:
    """The user and the feature of each event and attribute, and the number of features.

    Padding has the user U.
    """
    if held.profile is None:
        return held.user, held.item, held.num_items
    owner = jnp.where(held.profile > 0, jnp.arange(held.num_users)[:, None], held.num_users)
    features = jnp.append(held.item, held.num_items + held.profile)
    return jnp.append(held.user, owner), features, held.num_items + held.num_values + 1


def _dot(first: jax.Array, second: jax.Array) -> jax.Array:
    """For each fold. It is kept above 0, since a fold may have converged or have no labels."""
    return jnp.maximum((first * second).sum(axis=0), 1e-30)


def _auc(
    scores: jax.Array, positive: jax.Array, known: jax.Array, among: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The AUC `among` some users with their effects (DeLong's), and whether both sides have any."""
    positives, negatives = among & positive, among & known & ~positive
    right = jnp.where(positive, share_below(scores, negatives), 1 - share_below(scores, positives))
    side_size = jnp.maximum(jnp.where(positive, positives.sum(), negatives.sum()), 1)
    auc = (positives * right / side_size).sum()
    effects = (positives | negatives) * (right - auc) / side_size
    return with_effects(auc, effects, among), positives.any() & negatives.any()
