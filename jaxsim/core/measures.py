"""Every measure, declared once. Summaries, tables, intervals and plots all follow from here."""

import dataclasses
import enum
from collections.abc import Callable, Mapping
from typing import Any

PERCENT = "%"
INFERENCE = "inference_auc"  # the measure that `--infer` adds
IN_GROUP = "_in_group"  # ends the name of a pooled measure's values within each user's group

# A result is the mean of the last epochs (§4.4), or of the last retrainings if that is longer.
RESULT_EPOCHS = 20
RESULT_RETRAININGS = 5
INFORMED_RESULT_RETRAININGS = 4  # Informed users change their choices only with each retraining.
# Users count as unsettled above this share of exploring. A run of the default length ends near 2%.
UNSETTLED_EXPLORATION = 0.04


def result_epochs(retrain_every: int, informed: bool = False) -> int:
    if informed:
        return INFORMED_RESULT_RETRAININGS * retrain_every
    return max(RESULT_EPOCHS, RESULT_RETRAININGS * retrain_every)


class Shown(enum.Flag):
    """Where a measure appears, besides the summary and the tables of epochs and users."""

    NOWHERE = 0
    PRINTED = enum.auto()  # in the table that `jaxsim run` prints
    PLOT = enum.auto()  # in the run's plot
    TABLES = enum.auto()  # in a report's tables
    CURVES = enum.auto()  # in a report's curves over the epochs
    INTERVALS = enum.auto()  # An archive keeps the intervals of its differences.
    EVERYWHERE = PRINTED | PLOT | TABLES | CURVES | INTERVALS


@dataclasses.dataclass(frozen=True)
class Measure:
    """A number for each user in each epoch. Its means go into every result, overall and by group.

    The function is written in JAX, and takes one epoch's `UserResults`. A `pooled` measure,
    such as a count of items over all lists, belongs to a set of users. Its function is called for
    everyone and for each group, as `among` says, and may give one number.
    """

    name: str  # its key in summaries and tables
    label: str  # its heading in a report
    unit: str  # "%" for a fraction that is shown in percent, or else any word, or ""
    function: Callable[..., Any] | None  # gives float[U]
    meaning: str = ""  # a sentence for readers of the report

    _: dataclasses.KW_ONLY
    list_length: int = 0  # how many of each user's top items it needs, as `lists`
    pooled: bool = False  # whether it is no mean of what each user has alone
    # The rest is for built-in measures. The short label heads a column of the printed table, and
    # weighting by events counts each user as often as their history has events.
    shown: Shown = Shown.EVERYWHERE
    short_label: str = ""
    axis_label: str = ""
    weighted_by_events: bool = False

    @property
    def heading(self) -> str:
        # A table's caption says that it is in percent.
        return self.label if self.unit in ("", PERCENT) else f"{self.label} ({self.unit})"

    @property
    def phrase(self) -> str:
        return self.label[:1].lower() + self.label[1:]  # for use within a sentence

    @property
    def axis_title(self) -> str:
        label = self.axis_label or self.label
        return f"{label} ({self.unit})" if self.unit else label

    @property
    def scale(self) -> int:
        return 100 if self.unit == PERCENT else 1  # from a stored value to the one that is shown


def _final_utility(users: Any) -> Any:
    """By the audit items, which users cannot have tuned to, if there are any."""
    return users.utility if users.audit_utility is None else users.audit_utility


def _net_utility(users: Any) -> Any:
    paid = users.metrics.get("payments")
    return None if paid is None else _final_utility(users) - paid


def _share(users: Any, segments: Any) -> Any:
    return (segments * users.sizes.events).sum(axis=-1) / users.sizes.events.sum(axis=-1)


# The host calls these functions on NumPy arrays of many epochs, so they use operators only. One
# gives None where a run has no such measure. A measure with no function is found after the run.
_BUILT_IN = [
    Measure(
        "ndcg",
        "Rewarded NDCG",
        PERCENT,
        lambda users: users.ndcg,
        short_label="NDCG",
        axis_label="NDCG@100, rewarded items",
    ),
    Measure(
        "audit_ndcg",
        "Audit NDCG",
        PERCENT,
        lambda users: users.audit_ndcg,
        short_label="audit NDCG",
        axis_label="NDCG@100, audit items",
    ),
    Measure(
        "disclosed_events",
        "Events disclosed",
        PERCENT,
        lambda users: users.share,
        "the share of events disclosed",
        shown=Shown.EVERYWHERE & ~Shown.INTERVALS,
        short_label="events",
        weighted_by_events=True,
    ),
    Measure(
        "disclosed",
        "Share disclosed",
        PERCENT,
        lambda users: users.share,
        "the mean of users' shares",
        shown=Shown.PRINTED | Shown.INTERVALS,
        short_label="per user",
    ),
    Measure(
        "disclosers",
        "Users disclosing",
        PERCENT,
        lambda users: users.share > 0,
        "users who disclose any event",
        shown=Shown.PRINTED | Shown.TABLES | Shown.INTERVALS,
    ),
    Measure(
        "held",
        "Events held",
        PERCENT,
        lambda users: None if users.served is None else _share(users, users.trained | users.served),
        "the share of events that are trained on or served from",
        shown=Shown.EVERYWHERE & ~Shown.INTERVALS,
        weighted_by_events=True,
    ),
    Measure(
        "trained_on",
        "Events trained on",
        PERCENT,
        lambda users: None if users.trained is None else _share(users, users.trained),
        shown=Shown.PRINTED | Shown.TABLES,
        short_label="trained on",
        weighted_by_events=True,
    ),
    Measure(
        "retained",
        "Users retained",
        PERCENT,
        lambda users: users.present,
        "users who are on the platform; the others count as 0 in every mean",
    ),
    Measure(
        "profile_disclosers",
        "Profiles disclosed",
        PERCENT,
        lambda users: users.profile_shown,
        "users who disclose their profile",
        shown=Shown.EVERYWHERE & ~Shown.INTERVALS,
        short_label="profile",
    ),
    Measure("reward", "Reward", PERCENT, lambda users: users.reward, shown=Shown.NOWHERE),
    Measure(
        "welfare",
        "Welfare",
        PERCENT,
        lambda users: users.reward - users.utility + _final_utility(users),
        "the reward, with any audit items in place of the rewarded ones",
        shown=Shown.PRINTED | Shown.TABLES | Shown.INTERVALS,
    ),
    Measure(
        "exploring",
        "Choices that explore",
        PERCENT,
        lambda users: users.choice != users.greedy,
        shown=Shown.CURVES,
    ),
    Measure(
        "zero_lambda",
        "Users with lambda = 0",
        PERCENT,
        None,
        "users whom disclosing costs nothing",
        shown=Shown.PRINTED,
        short_label="lambda=0",
    ),
    Measure(
        "utility",
        "Utility",
        PERCENT,
        lambda users: None if users.utility_is_ndcg else users.utility,
        shown=Shown.PRINTED,
    ),
    Measure(
        "audit_utility",
        "Audit utility",
        PERCENT,
        lambda users: None if users.utility_is_ndcg else users.audit_utility,
        shown=Shown.PRINTED | Shown.TABLES,
        short_label="audit utility",
    ),
    Measure(
        "payments",
        "Payments",
        PERCENT,
        lambda users: users.metrics.get("payments"),
        shown=Shown.TABLES,
    ),
    Measure(
        "net_utility",
        "Net of payments",
        PERCENT,
        _net_utility,
        "utility less payments",
        shown=Shown.PRINTED | Shown.TABLES,
        short_label="net",
    ),
    Measure(
        "regret",
        "Regret",
        PERCENT,
        None,
        "what a user's best option would have added to their reward",
        shown=Shown.PRINTED,
    ),
]
BUILT_IN = {measure.name: measure for measure in _BUILT_IN}


def is_weighted_by_events(name: str) -> bool:
    return name in BUILT_IN and BUILT_IN[name].weighted_by_events


def custom_measures(stored: Mapping[str, Any]) -> list[Measure]:
    """The user's measures, as a summary or a `settings.json` describes them."""
    return [
        Measure(name, about["label"], about["unit"], None, about["meaning"])
        for name, about in stored.get("custom_measures", {}).items()
    ]


def measures_shown(where: Shown, stored: Mapping[str, Any]) -> list[Measure]:
    """The measures that belong `where`, for the run with this summary or `settings.json`."""
    from_levers = [
        Measure(name, name, "", None, shown=Shown.TABLES)
        for name in stored.get("lever_metrics", ())
        if name not in BUILT_IN
    ]
    measures = [*BUILT_IN.values(), *from_levers, *custom_measures(stored)]
    return [measure for measure in measures if where in measure.shown]
