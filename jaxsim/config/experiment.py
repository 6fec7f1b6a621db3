"""Puts a run together from its settings, and checks all of it before anything is trained."""

import dataclasses
import functools
from collections.abc import Hashable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsim.config import plug_ins, registry
from jaxsim.config.components import Components
from jaxsim.config.contradictions import check_changes, check_levers
from jaxsim.config.declarations import declarations
from jaxsim.config.holdout import Holdout, make_holdout
from jaxsim.config.identity import digest, identity_of
from jaxsim.config.loading import Data, load_with
from jaxsim.config.measure_names import check_names
from jaxsim.config.measures import category_masks, inference_of, longest_list
from jaxsim.config.menus import menu_for, segment_sizes
from jaxsim.config.people import People, make_people
from jaxsim.config.settings import Settings
from jaxsim.config.snapshot import Snapshot
from jaxsim.core.calibration import (
    Calibration,
    CalibrationTask,
    calibrate,
    gain_from_disclosing,
)
from jaxsim.core.keys import Purpose, key_for
from jaxsim.core.measures import Measure
from jaxsim.core.meter import Meter
from jaxsim.core.params import Params
from jaxsim.core.records import UserRecord
from jaxsim.core.stacking import layout
from jaxsim.errors import UserError, diverged
from jaxsim.mechanisms.menu import Menu, names_apart
from jaxsim.programs import is_plug_in
from jaxsim.recommenders.base import Recommender
from jaxsim.users.offers import make_offers
from jaxsim.users.population import draw

MIN_EPOCHS = 400
EPOCHS_PER_OPTION = 12  # By then epsilon has halved four times.
INFORMED_RETRAININGS = 13  # Informed users need no more for a larger menu.


class CalibrationKey(NamedTuple):
    """Runs that agree in this share a calibration.

    It is made from the calibration's inputs themselves, so no setting can be left out of it.
    """

    program: Hashable  # Calibrations that agree in this much can be stacked.
    values: str


@dataclasses.dataclass(frozen=True)
class Experiment:
    """A run that lacks only its calibration."""

    holdout: Holdout
    uncalibrated: Params  # with λ = 0 for everyone
    calibration_model: Recommender
    people: People
    option_names: tuple[str, ...]  # empty unless the menu names its options
    custom_measures: tuple[Measure, ...]
    described_measures: dict[str, dict[str, str]]  # those, as results describe them
    changes: list[tuple[int, str]]  # each launch or breach: its epoch, and its lever's name
    epochs: int
    identity: dict[str, Any]  # everything that the results depend on, as JSON values

    @functools.cached_property
    def events_key(self) -> Hashable:
        """Equal for runs on the same histories."""
        return layout(self.holdout.events), digest(self.holdout.events)

    @property
    def calibration_task(self) -> CalibrationTask:
        key = key_for(self.holdout.key, Purpose.CALIBRATION)
        return CalibrationTask(self.calibration_model, key, self.holdout.evaluation)

    @property
    def calibration_key(self) -> CalibrationKey:
        task = self.calibration_task
        return CalibrationKey((self.events_key, layout(task)), digest(task))

    @property
    def group_names(self) -> tuple[str, ...]:
        return self.people.group_names

    def record_shapes(self) -> UserRecord:
        """The shapes of an epoch's record. Tracing them checks the levers and the measures."""
        record = jax.eval_shape(_first_record, self.uncalibrated)
        check_names(list(record.metrics), self.custom_measures, self.group_names)
        measure = self.meter(self.uncalibrated).custom_values
        jax.eval_shape(measure, self.uncalibrated, np.int32(0), record)
        return record

    def check_plug_ins(self) -> None:
        """Raises any error that tracing the user's components has met."""
        params = self.uncalibrated
        models = params.recommender, self.calibration_model
        for component in filter(is_plug_in, (*models, params.policy, *params.levers.levers)):
            component._programs.check()

    def draw_population(self, gain: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return draw(self.people.population, key_for(self.holdout.key, Purpose.GROUPS), gain)

    def calibrate(self) -> Params:
        """Calibrates this run alone, on the device that its arrays are on."""
        devices, events = list(self.holdout.key.devices()), self.holdout.events
        return self.calibrated(calibrate(devices, events, [self.calibration_task])[0])

    def calibrated(self, calibration: Calibration) -> Params:
        """The run's parameters, with each user's group and λ."""
        params = self.uncalibrated
        if np.any(calibration.everything.diverged | calibration.nothing.diverged):
            raise diverged(self.identity["calibration_model"])
        gain = gain_from_disclosing(
            calibration,
            params.evaluation,
            params.sizes,
            params.events.num_items,
            params.cost,
            params.utility,
        )
        if not np.isfinite(gain := np.asarray(gain)).all():
            raise UserError(
                "A gain from disclosing is not finite. The utility must be finite, and disclosing "
                "all must cost every user more than nothing."
            )
        group, privacy_lambda = jax.device_put(self.draw_population(gain))
        return params.replace(group=group, gain=jax.device_put(gain), privacy_lambda=privacy_lambda)

    def meter(self, params: Params) -> Meter:
        numbers = np.unique(params.group).tolist()
        return Meter(self.custom_measures, tuple((self.group_names[n], n) for n in numbers))


def make_experiment(data: Data, settings: Settings, snapshot: Snapshot | None = None) -> Experiment:
    """Runs on the same `data` that share a `snapshot` get the same menus and components."""
    snapshot = snapshot or Snapshot()
    if snapshot.once("infer", lambda: settings.infer) != settings.infer:
        raise UserError("--infer cannot be swept, as it changes no run. Give it one attribute.")
    found = snapshot.once(id(settings), lambda: Components.of(settings))
    check_levers(found)
    if found.population is not None:  # It gets each user's own gain.
        settings = dataclasses.replace(settings, privacy_scale="own")
    holdout = make_holdout(load_with(data, settings), settings)
    histories, people = holdout.histories, make_people(snapshot, holdout, found.population)
    menu, option_names = names_apart(menu_for(snapshot, found.mechanism, histories, settings))
    sizes, zeros = segment_sizes(menu, histories), np.zeros(histories.num_users, np.float32)
    cost = plug_ins.traced_cost(snapshot, found.cost, sizes)
    offer = make_offers(menu.options, menu.valid, sizes, people.indifferent, cost)
    if not np.isfinite(offer.cost).all():
        raise UserError("The cost is not finite for some option. Guard each division in it.")
    list_length = longest_list(found.measures)
    evaluation = holdout.evaluation.replace(list_length=list_length)
    params = Params(
        events=holdout.events,
        key=holdout.key,
        menu=jax.device_put(menu),
        sizes=sizes,
        offer=offer,
        evaluation=evaluation,
        group=jax.device_put(people.group),
        gain=jax.device_put(zeros),
        privacy_lambda=jax.device_put(zeros),
        indifferent=jax.device_put(people.indifferent),
        policy=registry.with_array_leaves(found.policy),
        recommender=plug_ins.traced_model(snapshot, found.recommender, holdout, list_length),
        levers=registry.with_array_leaves(found.levers),
        retrain_every=settings.retrain_every,
        cost=cost,
        utility=found.utility,
        declarations=declarations,
        categories=jax.device_put(category_masks(histories)) if found.measures else None,
    )
    asked_for = found.measures
    if settings.infer:
        inference, attribute = inference_of(histories, settings.infer)
        params = params.replace(attribute=jax.device_put(attribute))
        asked_for += (inference,)
    changes = found.levers.changes
    epochs = settings.epochs or last_change(changes) + default_epochs(params)
    check_changes(changes, epochs)
    params = plug_ins.traced_users(snapshot, params)
    calibration_model = plug_ins.traced_model(snapshot, found.calibration_model, holdout)
    measures = tuple(plug_ins.traced_measure(snapshot, one, params) for one in asked_for)
    digests = people.identity | plug_ins.digests(snapshot, params, calibration_model)
    digests |= {"list_length": list_length} if list_length else {}  # The checkpoint holds them.
    return Experiment(
        holdout=holdout,
        uncalibrated=params,
        calibration_model=calibration_model,
        people=people,
        option_names=option_names,
        custom_measures=measures,
        described_measures={m.name: plug_ins.described(snapshot, m, params) for m in measures},
        changes=changes,
        epochs=epochs,
        identity=identity_of(holdout, menu, found.policy, found.recommender) | digests,
    )


def last_change(changes: list[tuple[int, str]]) -> int:
    """Its epoch, or 0 if there is none."""
    return max((epoch for epoch, _ in changes), default=0)


def default_epochs(params: Params) -> int:
    if params.policy.sees_every_option:
        return INFORMED_RETRAININGS * params.retrain_every
    return bandit_epochs(params.menu)


def bandit_epochs(menu: Menu) -> int:
    return max(MIN_EPOCHS, EPOCHS_PER_OPTION * len(menu.options))


_first_record = jax.jit(plug_ins.first_record)
