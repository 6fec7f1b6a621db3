"""Puts a run together from its settings, and checks all of it before anything is trained."""

import dataclasses
import functools
import hashlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsim.data.log import Log
from jaxsim.mechanisms.menu import Array, Menu, build_menu
from jaxsim.recommenders.base import Recommender
from jaxsim.recommenders.ranking import Utility, expected_utility
from jaxsim.simulation import parts
from jaxsim.simulation.calibration import Calibration, calibrate
from jaxsim.simulation.keys import Purpose, key_for
from jaxsim.simulation.loading import HINTS, Data, load_with
from jaxsim.simulation.metrics import check_finite
from jaxsim.simulation.protocol import Protocol, make_protocol
from jaxsim.simulation.settings import Scope, Settings
from jaxsim.simulation.source_hash import source_hash
from jaxsim.simulation.step import Run
from jaxsim.users.costs import Cost, Sizes, linear_cost
from jaxsim.users.offers import make_offers
from jaxsim.users.population import draw_groups, group_names, sensitivity

MIN_EPOCHS = 400
EPOCHS_PER_OPTION = 12  # By then epsilon has halved four times.
# These only stand for other values, or act through the hashes of the data and the menu.
ABOUT = ("preset", "recipe", *HINTS, "user_table", "categories", "item_table", "category_column")
NOT_IDENTITY = (*ABOUT, "epochs")
CALIBRATED_BY = (
    *("seed", "audit_items", "seen_filter", "cold_start", "eval_negatives"),
    *("calibration_model", "calibration_model_source"),
)


@dataclasses.dataclass(frozen=True)
class Experiment:
    protocol: Protocol
    uncalibrated: Run  # with λ = 0 for everyone
    calibration_model: Recommender
    epochs: int
    identity: dict[str, Any]  # everything that the results depend on, as JSON values

    @property
    def calibration_key(self) -> tuple[Any, ...]:
        """Runs on one log that agree in this share a calibration."""
        return tuple(self.identity.get(name) for name in CALIBRATED_BY)

    def calibrate(self) -> Calibration:
        return calibrate(self.protocol.events, self.uncalibrated, self.calibration_model)

    def calibrated(self, calibration: Calibration) -> Run:
        run, settings = self.uncalibrated, self.protocol.settings
        weight = np.array(settings.weights, np.float32)[np.asarray(run.group)]
        num_items = self.protocol.log.num_items
        found = _sensitivity(calibration, weight, run.sizes, num_items, run.cost, run.utility)
        check_finite(np.asarray(found), parts.name_of(settings.calibration_model))
        return run.replace(sensitivity=found)


def make_experiment(data: Data, settings: Settings) -> Experiment:
    mechanism = parts.find_mechanism(settings.mechanism)
    policy, recommender = parts.find_policy(settings), parts.find_recommender(settings)
    calibration_model = parts.find_calibration_model(settings)
    sources = _plug_in_sources(settings)  # before a plug-in has run, and changed its own globals

    protocol = make_protocol(load_with(data, settings), settings)
    histories, weights = protocol.histories, settings.weights
    menu = build_menu(mechanism, histories, parts.name_of(settings.mechanism))
    sizes = _sizes(menu, histories)

    shares = settings.shares or (1.0,) * len(weights)
    group = draw_groups(key_for(protocol.key, Purpose.GROUPS), shares, histories.num_users)
    indifferent = np.array(weights)[np.asarray(group)] == 0
    forced = indifferent & (settings.indifferent_users == "disclose")
    run = Run(
        key=protocol.key,
        menu=jax.device_put(menu),
        sizes=sizes,
        offer=make_offers(menu.options, menu.valid, sizes, forced, linear_cost),
        evaluation=protocol.evaluation,
        group=group,
        sensitivity=jax.device_put(np.zeros(histories.num_users, np.float32)),
        policy=parts.with_array_leaves(policy),
        recommender=protocol.adapt(recommender),
        group_names=group_names(weights),
        retrain_every=settings.retrain_every,
        cost=linear_cost,
    )

    identity = _identity(protocol.settings, policy, recommender) | sources
    identity |= {"weights": list(weights), "shares": [share / sum(shares) for share in shares]}
    identity |= {"profile_columns": list(histories.profile) or None}
    identity |= {"data": protocol.log.fingerprint(), "menu": _menu_hash(menu)}
    epochs = settings.epochs or max(MIN_EPOCHS, EPOCHS_PER_OPTION * len(menu.options))
    return Experiment(protocol, run, protocol.adapt(calibration_model), epochs, identity)


def _sizes(menu: Menu, histories: Log) -> Sizes:
    segments = menu.options.shape[1]

    def count(user: np.ndarray, segment: Array) -> jax.Array:
        counts = np.bincount(user * segments + segment, minlength=histories.num_users * segments)
        return jax.device_put(counts.reshape(-1, segments).astype(np.int32))

    user, attribute = np.nonzero(histories.has_attribute)
    segment = attribute if menu.attribute_segment is None else menu.attribute_segment[attribute]
    return Sizes(count(histories.user, menu.segment), count(user, segment))


@functools.partial(jax.jit, static_argnames=("num_items", "cost", "utility"))
def _sensitivity(
    calibration: Calibration,
    weight: jax.Array,
    sizes: Sizes,
    num_items: int,
    cost: Cost,
    utility: Utility,
) -> jax.Array:
    everything, nothing = (
        expected_utility(ranks, num_items, utility)[:, 0]
        for ranks in (calibration.everything, calibration.nothing)
    )
    whole = jnp.ones(sizes.events.shape, bool)
    return sensitivity(weight, everything - nothing, cost(whole, sizes) - cost(~whole, sizes))


def _identity(settings: Settings, policy: Any, recommender: Any) -> dict[str, Any]:
    """The values in force, however a preset, a recipe or a default gave them."""
    values = dataclasses.asdict(dataclasses.replace(settings, **_names(settings)))
    for scope, part in ((Scope.MODEL, recommender), (Scope.POLICY, policy)):
        values |= {
            name: np.asarray(getattr(part, name, None)).tolist() for name in settings.within(scope)
        }
    return {name: values[name] for name in values if name not in NOT_IDENTITY}


def _names(settings: Settings) -> dict[str, Any]:
    return {flag: parts.name_of(getattr(settings, flag)) for flag in parts.OURS}


def _plug_in_sources(settings: Settings) -> dict[str, str]:
    found = {flag: parts.look_up(flag, getattr(settings, flag))[0] for flag in parts.OURS}
    return {
        f"{flag}_source": source_hash(part)
        for flag, part in found.items()
        if part not in parts.OURS[flag].values()
    }


def _menu_hash(menu: Menu) -> str:
    """Tells a plug-in's menus apart where its code does not: it may read a file, or be unseeded."""
    arrays = (np.asarray(menu.segment, "<i4"), np.asarray(menu.options), np.asarray(menu.valid))
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
