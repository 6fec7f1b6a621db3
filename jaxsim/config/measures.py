"""The measures that a run was asked for, and the data that only they may see."""

import re
from typing import Any

import numpy as np

from jaxsim.config import registry
from jaxsim.config.bound import Bound, Call
from jaxsim.config.settings import Settings
from jaxsim.core.inference import FOLDS, inference_auc
from jaxsim.core.list_measures import LIST_MEASURES
from jaxsim.core.measures import INFERENCE, PERCENT, Measure
from jaxsim.data.log import Log
from jaxsim.errors import UserError
from jaxsim.limits import MAX_INFERRED_CLASSES, MAX_LIST_LENGTH
from jaxsim.setting_types import cast, name_of, suggest, whole


def find_measures(settings: Settings) -> tuple[Measure, ...]:
    """Those of `--measure`. A plain function gives one with the function's name and no unit."""
    return tuple(map(_measure, registry.each_spec(settings.measure or ())))


def longest_list(measures: tuple[Measure, ...]) -> int:
    return max((measure.list_length for measure in measures), default=0)


def _measure(spec: Any) -> Measure:
    if isinstance(spec, str) and ":" not in spec:
        if spec not in LIST_MEASURES:
            raise UserError(
                f"There is no --measure={spec}.{suggest(spec, LIST_MEASURES)} Use "
                f"{', '.join(LIST_MEASURES)}, module:name for your own, or --infer=ATTRIBUTE."
            )
        return LIST_MEASURES[spec]
    found, arguments = registry.look_up("measure", spec)
    if not isinstance(found, Measure):
        found = Measure(name_of(found), name_of(found), "", found)
    words = [re.sub(r"\W", "_", str(argument)) for argument in arguments]
    return Measure(
        "_".join([found.name, *words]),
        " ".join([found.label, *map(str, arguments)]),
        found.unit,
        registry.bind("measure", spec, found.function, arguments),
        found.meaning,
        list_length=cast("measure's list_length", whole(0, MAX_LIST_LENGTH), found.list_length),
        pooled=bool(found.pooled),
    )


def category_masks(log: Log) -> dict[str, np.ndarray] | None:
    """bool[I] for each category, if the log has any."""
    if log.categories is None:
        return None
    masks = {name: np.zeros(log.num_items, bool) for name in set().union(*log.categories)}
    for item, names in enumerate(log.categories):
        for name in names:
            masks[name][item] = True
    return masks


def inference_of(histories: Log, attribute: str) -> tuple[Measure, np.ndarray]:
    """The measure of `--infer`, and each user's class (int32[U]), which is -1 if it is unknown."""
    column, what = histories.user_columns[attribute], attribute
    known = column != ""
    values, classes = np.unique(column[known], return_inverse=True)
    if len(values) > MAX_INFERRED_CLASSES:
        numbers = _as_numbers(values, attribute)[classes]
        middle = min(np.median(numbers), np.unique(numbers)[-2])  # Someone must lie above it.
        classes, what = (numbers > middle).astype(int), f"whether {attribute} is above {middle:g}"
    # A rarer class could be missing from a fold's training. Its users still count among the rest.
    if len(common := np.flatnonzero(np.bincount(classes) >= FOLDS)) < 2:
        raise UserError(
            f"--infer={attribute} needs two values that at least {FOLDS} of the run's users have, "
            "one for each fold. Pick another attribute, or keep more users."
        )
    numbered = np.full(len(column), -1, np.int32)
    numbered[known] = np.where(
        np.isin(classes, common), np.searchsorted(common, classes), len(common)
    )
    tested = 1 if classes.max() == 1 else len(common)  # Of two, each has the AUC of the other.
    meaning = (
        f"how well a linear classifier tells {what} from what the platform holds, where 50 is "
        "chance; a lower bound on the leak"
    )
    function = Bound(Call(inference_auc, (tested,)))
    return Measure(INFERENCE, "Inference AUC", PERCENT, function, meaning, pooled=True), numbered


def _as_numbers(values: np.ndarray, attribute: str) -> np.ndarray:
    try:
        if np.isfinite(numbers := values.astype(float)).all():
            return numbers
    except ValueError:
        pass
    raise UserError(
        f"--infer={attribute} has {len(values):,} values, and not all are plain numbers. Join "
        f"them into at most {MAX_INFERRED_CLASSES} classes in the user table."
    )
