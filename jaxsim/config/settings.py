"""The settings that belong to no component. Models, policies and levers declare theirs as fields.

Each declaration gives a flag of the commands and a keyword of the library. `Setting` explains the
roles that one can have.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from jaxsim.errors import UserError
from jaxsim.limits import MAX_RETRAIN_EVERY, MAX_TARGETS
from jaxsim.mechanisms.options import needs_categories
from jaxsim.setting import Scope, setting, settings_declared_by
from jaxsim.setting_types import (
    COMPONENT,
    MEASURES,
    NAME,
    NAMES,
    PATH,
    PER_GROUP,
    SPLIT,
    SWITCH,
    TEXT,
    SettingType,
    one_of,
    real,
    whole,
)

PAPER = {
    "reward_items": 1,
    "audit_items": 0,
    "privacy_scale": "own",
    "ties": "file",
    "cold_start": "model",
}
PRESETS = {"paper": PAPER, "paper_yelp": PAPER | {"eval_negatives": 1000, "max_users": 8338}}
RECIPES = ("fast", "paper")
CUT_BY = ("reward_items", "audit_items", "split", "gap")  # the settings that decide the histories
# Each of these names one column of the user table, which is read without `--profiles`.
USER_COLUMN_FLAGS = ("weight_column", "group_column", "infer")
DRAWN_BY = ("weights", "shares")
OF_USERS = (*DRAWN_BY, "weight_column", "group_column", "weights_from", "weight_factor")
# What each of these settings decides, and the others that it therefore leaves without effect.
REPLACES = {
    "population": ("the groups", OF_USERS),
    "weight_column": ("each user's w", (*DRAWN_BY, "weights_from")),
    "weights_from": ("each user's w", DRAWN_BY),
}
# The roles of a setting that acts only through other settings, or the hash of the data or menu.
ONLY_RECORDED: dict[str, Any] = {"identifies": False, "recorded": True}


def _of_log(default: Any, type: SettingType, meaning: str, **roles: Any) -> Any:
    return setting(default, type, meaning, scope=Scope.LOG, **roles)


def _of_holdout(default: Any, type: SettingType, meaning: str, **roles: Any) -> Any:
    return setting(default, type, meaning, scope=Scope.DATA, **roles)


def _of_fit(default: Any, type: SettingType, meaning: str, **roles: Any) -> Any:
    return setting(default, type, meaning, scope=Scope.TRAIN, **roles)


def _column(of: str, **roles: Any) -> Any:
    meaning = f"The column of {of}: its name, or its number from 1."
    return _of_log(None, TEXT, meaning, **ONLY_RECORDED, **roles)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """One run's settings, checked. None leaves a value to the data or the menu."""

    # The flags of the model, the policy and the levers that were given or implied, by name.
    of_components: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    preset: str | None = setting(
        None,
        one_of(PRESETS),
        "paper stands for --reward_items=1 --audit_items=0 --privacy_scale=own --ties=file "
        "--cold_start=model, and paper_yelp adds --eval_negatives=1000 --max_users=8338. "
        "A flag beside it wins.",
        scope=Scope.DATA,
        **ONLY_RECORDED,
    )
    user_column: str | None = _column("users")
    item_column: str | None = _column("items")
    time_column: str | None = _column("times")
    time_format: str | None = _of_log(
        None,
        TEXT,
        "How times are written, where their values cannot tell: s, ms, us, ns, or a pattern of "
        "Python's strptime, such as %d/%m/%Y.",
        **ONLY_RECORDED,
    )
    in_order: bool = _of_log(
        False,
        SWITCH,
        "The rows run from oldest to newest, so no times are needed.",
        **ONLY_RECORDED,
    )
    where: str | None = _of_log(
        None,
        TEXT,
        "Keep only the log's rows that meet these conditions, with commas between, as in "
        "'label=1,event!=view,rating>=4'.",
        **ONLY_RECORDED,
    )
    event_columns: tuple[str, ...] | None = _of_log(
        None,
        NAMES,
        "Other columns of the log to keep for a mechanism, such as rating. "
        "NAME:text keeps even numbers as text.",
        **ONLY_RECORDED,
    )
    min_user_events: int = _of_log(41, whole(0), "Drop users with fewer events.")
    min_item_events: int = _of_log(6, whole(0), "Drop items with fewer events.")
    max_users: int | None = _of_log(
        None, whole(1), "Sample this many users after the filter, alike for all seeds."
    )
    ties: str = _of_log(
        "random",
        one_of(("random", "file")),
        "The order of a user's events with equal times: a fixed shuffle, or the file's.",
    )
    profiles: bool = _of_log(
        False, SWITCH, "Read users' attributes, and let them disclose those too.", if_absent=False
    )
    user_table: str | None = _of_log(
        None,
        PATH,
        "A table of attributes, with a row a user. By default the log's own. Implies --profiles, "
        "unless --weight_column, --group_column, --infer or --private_columns reads it.",
        implies={"profiles": True},
        **ONLY_RECORDED,
    )
    profile_columns: tuple[str, ...] | None = _of_log(
        None,
        NAMES,
        "The attributes to use. By default all. Implies --profiles.",
        implies={"profiles": True},
    )
    weight_column: str | None = _of_log(
        None, NAME, "The column of the user table that has each user's w.", **ONLY_RECORDED
    )
    group_column: str | None = _of_log(
        None, NAME, "The column of the user table that names each user's group.", **ONLY_RECORDED
    )
    infer: str | None = _of_log(
        None,
        NAME,
        "Measure how well the platform can infer this attribute of the user table from what users "
        "disclose. It changes no result.",
        identifies=False,
    )
    private_columns: tuple[str, ...] | None = _of_log(
        None,
        NAMES,
        "Columns of the user table to keep, for your --population, and not to give a recommender.",
        **ONLY_RECORDED,
    )
    categories: bool = _of_log(
        False, SWITCH, "Read items' categories, for a mechanism or a measure.", **ONLY_RECORDED
    )
    item_table: str | None = _of_log(
        None,
        PATH,
        "A table of categories, by item. By default the log's own. Implies --categories.",
        implies={"categories": True},
        **ONLY_RECORDED,
    )
    category_column: str | None = _column(
        "categories in the item table", implies={"categories": True}
    )
    reward_items: int = _of_holdout(
        10, whole(1, MAX_TARGETS), "How many held-out events pay a user's reward.", if_absent=1
    )
    audit_items: int = _of_holdout(
        10, whole(0, MAX_TARGETS), "How many more are held out, which pay no reward."
    )
    split: str = _of_holdout(
        "last",
        SPLIT,
        "Where the held-out events start: at the end of each user's events, at their last visit, "
        "or at one date for everyone.",
        if_absent="last",
    )
    gap: int = _of_holdout(
        0, whole(0), "Drop this many events between a history and its held-out ones.", if_absent=0
    )

    model: Any = _of_fit("gru4rec", COMPONENT, "The recommender.", paired=True)
    recipe: str = _of_fit(
        "fast", one_of(RECIPES), "How a neural model is trained.", **ONLY_RECORDED
    )
    seed: int = _of_fit(0, whole(0, 2**32 - 1), "Fixes every random draw.", same_cost=True)
    seen_filter: str | None = _of_fit(
        None,
        one_of(("all", "disclosed", "none")),
        "Which of a user's own items are left out of their ranking. "
        "By default all, or none where over 5% of the events are repeats.",
    )
    cold_start: str = _of_fit(
        "popularity",
        one_of(("popularity", "model", "random")),
        "The list for a user who discloses nothing.",
    )
    eval_negatives: int | None = _of_fit(
        None,
        whole(0),
        "Rank against this many sampled items, or against all if 0. "
        "By default 0, or 1000 above 10,000 items.",
    )

    mechanism: Any = setting(
        "latest:4",
        COMPONENT,
        "The menu, as in latest:16, windows:7/30, menu:last=8/all or table:FILE.",
        implies={"categories": True},
        implies_when=needs_categories,
        same_cost=True,
    )
    profile_split: str = setting(
        "together",
        one_of(("together", "separate")),
        "Whether the profile is one piece, or each attribute is. separate implies --profiles.",
        implies={"profiles": True},
        implies_when=lambda split: split == "separate",
        if_absent="together",
    )
    cost: Any = setting(
        "linear",
        COMPONENT,
        "What disclosing costs a user, as in power:2 or weighted:1/1/2/4.",
        if_absent="linear",
        paired=True,
    )
    utility: Any = setting(
        "ndcg",
        COMPONENT,
        "What a rank is worth to a user, with any cut-off, as in hit_ratio:10.",
        if_absent="ndcg",
        paired=True,
    )
    population: Any = setting(
        "groups",
        COMPONENT,
        "What sets each user's group and lambda. groups follows --weights and --shares.",
        if_absent="groups",
    )
    epochs: int | None = setting(
        None,
        whole(1),
        "By default 400, or 12 for each option if that is more. Informed users get 13 retrainings. "
        "The epochs before a launch or a breach come on top.",
        identifies=False,
    )
    retrain_every: int = setting(
        1,
        whole(1, MAX_RETRAIN_EVERY),
        "Keep a model for this many epochs. The paper has 1.",
        if_absent=1,
        paired=True,
    )
    weights: tuple[float, ...] = setting(
        (0.0, 1.0, 10.0), PER_GROUP, "How much privacy weighs with each group (w)."
    )
    shares: tuple[float, ...] | None = setting(
        None, PER_GROUP, "The groups' relative sizes. By default equal."
    )
    weights_from: str | None = setting(
        None,
        PATH,
        "Draw each user's w from the appetites of a Rasch fit: the --out of jaxsim rasch.",
        **ONLY_RECORDED,
    )
    weight_factor: float = setting(
        1.0, real(0, 1e6), "Multiplies every user's w, wherever it comes from.", if_absent=1.0
    )
    privacy_scale: str = setting(
        "common",
        one_of(("common", "own")),
        "Whether lambda is w times the users' mean gain from disclosing, or times each one's own.",
        if_absent="own",
        same_cost=True,
    )
    indifferent_users: str = setting(
        "disclose",
        one_of(("disclose", "learn")),
        "Whether users with w = 0 always disclose all that they can, or learn like the others.",
    )
    policy: Any = setting("epsilon_greedy", COMPONENT, "How users choose.", paired=True)
    calibration_model: Any = setting(
        "gru4rec", COMPONENT, "The recommender that sets each user's lambda, on its defaults."
    )
    regret: bool = setting(
        True, SWITCH, "Measure regret, which refits three models. On by default.", identifies=False
    )
    measure: Any = setting(
        None,
        MEASURES,
        "More measures, with + between: coverage, exposure_gini, list_popularity, or module:name "
        "for your own. They change no result.",
        identifies=False,
    )
    lever: Any = setting(
        "none",
        COMPONENT,
        "Levers of your own, with + between.",
        scope=Scope.LEVER,
        if_absent="none",
        paired=True,
        same_cost=True,
    )

    def __post_init__(self) -> None:
        given = {n for n in (*REPLACES, *OF_USERS) if getattr(self, n) != getattr(Settings, n)}
        for name, (what, replaced) in REPLACES.items():
            if name in given and (idle := [f"--{one}" for one in replaced if one in given]):
                raise UserError(f"Your --{name} sets {what}. Leave out {' and '.join(idle)}.")
        shares = self.shares
        if shares is not None and (len(shares) != len(self.weights) or math.fsum(shares) == 0):
            raise UserError(
                f"--shares needs a number for each of the {len(self.weights)} --weights, "
                "and at least one above 0."
            )

    @classmethod
    def of(cls, **checked: Any) -> "Settings":
        """From checked values by their flags' names, components' flags among them."""
        general = {name: checked.pop(name) for name in GENERAL if name in checked}
        return cls(of_components=checked, **general)

    def of_log(self) -> dict[str, Any]:
        """The settings that a log is prepared with."""
        names = (name for name, declared in GENERAL.items() if declared.scope == Scope.LOG)
        return {name: getattr(self, name) for name in names}

    def of_histories(self) -> tuple[Any, ...]:
        """Runs on one source that agree in this have the same histories."""
        return repr(self.of_log()), *(getattr(self, name) for name in CUT_BY)

    @property
    def has_measured_weights(self) -> bool:
        return bool(self.weight_column or self.weights_from)

    @property
    def user_columns(self) -> dict[str, str]:
        """The names that `Log.user_columns` must have, each with a flag that asks for it."""
        named = {getattr(self, flag): flag for flag in USER_COLUMN_FLAGS if getattr(self, flag)}
        return dict.fromkeys(self.private_columns or (), "private_columns") | named


GENERAL = settings_declared_by(Settings)
