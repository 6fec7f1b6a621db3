"""All that a design is asked for, checked before anything is trained."""

import dataclasses
import itertools
import shlex
from typing import Any

from jaxsim.analysis.reports.comparison import DEFAULT_BASELINE
from jaxsim.analysis.sweep import describe
from jaxsim.config.declarations import check_settings
from jaxsim.config.experiment import Experiment, make_experiment
from jaxsim.config.identity import digest
from jaxsim.config.loading import Data, load_with, settings_for
from jaxsim.config.registry import find_mechanism, find_policy, find_recommender
from jaxsim.config.settings import Settings
from jaxsim.data.log import Log
from jaxsim.designing.candidates import Candidates, given_options, make_candidates
from jaxsim.designing.goal import Goal, make_goal, parse_constraints
from jaxsim.designing.halves import Half, split_users
from jaxsim.designing.table import table_measures
from jaxsim.errors import UserError
from jaxsim.levers import Nudge
from jaxsim.mechanisms.options import menu_text, needs_categories
from jaxsim.programs import is_plug_in
from jaxsim.runner.sweeps.grid import values_of
from jaxsim.runner.sweeps.informed import with_informed_users
from jaxsim.runner.sweeps.options import Options
from jaxsim.setting import Scope
from jaxsim.setting_types import SWITCH, TEXT, as_text, cast, name_of, whole
from jaxsim.users.costs import linear_cost

MAX_OPTIONS = 17
MIN_USERS = 10
CONFIRMING_SEEDS = 3
# A seed deals the groups and the held-out items, so one alone would pick a menu for that luck.
SEARCH_SEEDS, SEEDS_APART = 2, 2**30
# Bandits end in nearly the same place as when every epoch retrains, several times sooner.
RETRAIN_EVERY = 10


@dataclasses.dataclass
class Wishes:
    """The keywords that only a design has."""

    max_options: int = 4
    objective: str | None = None
    minimize: bool = False
    constraints: Any = None
    candidates: Any = None
    default_candidates: bool = True
    baseline: str = DEFAULT_BASELINE

    def __post_init__(self) -> None:
        self.max_options = cast("max_options", whole(2, MAX_OPTIONS), self.max_options)
        for name in ("minimize", "default_candidates"):
            setattr(self, name, cast(name, SWITCH, getattr(self, name)))
        for name in ("objective", "baseline"):
            setattr(self, name, cast(name, TEXT, getattr(self, name)))

    def flags(self) -> list[str]:
        changed = {
            name: value for name, value in vars(self).items() if value != getattr(Wishes, name)
        }
        return [f"--{name}={as_text(value)}" for name, value in changed.items()]


@dataclasses.dataclass(frozen=True)
class Brief:
    log: Log
    options: Options
    given: dict[str, Any]  # the settings of the confirmation's runs, but for their menu and seed
    informed: dict[str, Any]  # the same for the search's
    max_options: int
    goal: Goal
    candidates: Candidates
    baseline: str
    others: dict[str, Any]  # the user's mechanisms to stand beside the found one, by their labels
    search_seeds: list[int]
    seeds: list[int]  # of the confirmation
    searched: Half
    confirming: Half
    users: int
    ignores_menu_shape: bool  # whether empty segments and closed options change no result
    identity: dict[str, Any]  # all that the search's course depends on, as JSON values
    command: str


def make_brief(data: Data, options: Options, grid: dict[str, Any]) -> Brief:
    """`grid` has the keywords of `design` that are not among the `options`."""
    grid = {name: value for name, value in grid.items() if value is not None}
    names = [field.name for field in dataclasses.fields(Wishes)]
    wishes = Wishes(**{name: grid.pop(name) for name in names if name in grid})
    constraints, added = parse_constraints(wishes.constraints), given_options(wishes.candidates)
    wishes.constraints = ",".join(constraint.text for constraint in constraints) or None
    wishes.candidates = "/".join(option.text for option in added) or None
    if options.archive is not None:
        raise UserError("A design has no archive, as its intervals need each user's results.")

    given = dict(grid)
    others = values_of("mechanism", given.pop("mechanism")) if "mechanism" in given else {}
    search_seeds, seeds = _seeds(given.pop("seed", None), given.pop("seeds", None))
    given = _single_values(given)
    mechanisms = [wishes.baseline, *others.values()]
    for mechanism in mechanisms:
        find_mechanism(mechanism)
    if any(map(needs_categories, [*mechanisms, menu_text([wishes.candidates or ""])])):
        given.setdefault("categories", True)
    informed = with_informed_users(given, cast("epochs", whole(1), given.get("epochs")))
    first = informed | {"mechanism": wishes.baseline, "seed": search_seeds[0]}
    settings = settings_for(data, Scope.RUN, first)
    _check_components(settings)
    has_bandits = not find_policy(settings_for(data, Scope.RUN, given)).sees_every_option
    given = {"regret": False} | ({"retrain_every": RETRAIN_EVERY} if has_bandits else {}) | given

    log = load_with(data, settings)
    experiment = make_experiment(log, settings)
    histories = experiment.holdout.histories
    if histories.num_users < MIN_USERS:
        raise UserError(
            f"A design needs {MIN_USERS} users, to search on half and confirm on the rest, and "
            f"has {histories.num_users}. Lower --min_user_events, or use a larger log."
        )
    for mechanism in others.values():  # One that does not suit the log must not waste a search.
        find_mechanism(mechanism)(histories)
    measures, groups = table_measures(experiment), experiment.group_names
    goal = make_goal(wishes.objective, wishes.minimize, constraints, measures, groups)
    candidates = make_candidates(histories, added, wishes.default_candidates)
    searched, confirming = split_users(histories.user_ids, search_seeds[0])
    command = describe(["design"], data, grid, options)
    return Brief(
        log=log,
        options=options,
        given=given,
        informed=informed,
        max_options=min(wishes.max_options, len(candidates.texts)),
        goal=goal,
        candidates=candidates,
        baseline=wishes.baseline,
        others=others,
        search_seeds=search_seeds,
        seeds=seeds,
        searched=searched,
        confirming=confirming,
        users=histories.num_users,
        ignores_menu_shape=_ignores_menu_shape(experiment),
        identity=_identity(experiment, wishes, goal, candidates),
        command=f"{command} {shlex.join(wishes.flags())}".strip(),
    )


def _seeds(seed: Any, seeds: Any) -> tuple[list[int], list[int]]:
    """The search's seeds, and the confirmation's."""
    confirming = [] if seeds is None else list(values_of("seed", seeds))
    unused = next(number for number in itertools.count() if number not in confirming)
    first = _single_values({"seed": unused if seed is None else seed})["seed"]
    searching = [(first + SEEDS_APART * at) % 2**32 for at in range(SEARCH_SEEDS)]
    if shared := set(searching) & set(confirming):
        raise UserError(
            f"The search uses seed {min(shared)}, and the confirmation needs fresh ones. "
            "Change --seeds or --seed."
        )
    return searching, confirming or [(first + 1 + at) % 2**32 for at in range(CONFIRMING_SEEDS)]


def _single_values(given: dict[str, Any]) -> dict[str, Any]:
    check_settings(Scope.RUN, dict.fromkeys(given))
    single = {}
    for name, value in given.items():
        single[name], *more = values_of(name, value).values()
        if more:
            raise UserError(
                f"A design is for one setting, and --{name} has {1 + len(more)} values. Make a "
                "design for each, or sweep the menu that one finds."
            )
    return single


def _check_components(settings: Settings) -> None:
    if find_recommender(settings).per_user_weights:
        raise UserError(
            f"{name_of(settings.model)} has weights for each user, so it cannot score the options "
            "that a user did not take, as the search needs. Use another --model."
        )
    is_weighted = name_of(settings.cost).partition(":")[0] == "weighted"
    if is_weighted or len(settings.of_components.get("sensitivities", ())) > 1:
        raise UserError(
            f"--{'cost=weighted' if is_weighted else 'sensitivities'} has a number for each "
            "segment, but every menu that the search tries has other segments. Leave it out."
        )


def _ignores_menu_shape(experiment: Experiment) -> bool:
    """Other costs, nudges and the user's levers may tell segments apart by their numbers."""
    params = experiment.uncalibrated
    numbering = [one for one in params.levers.levers if is_plug_in(one) or isinstance(one, Nudge)]
    return params.cost is linear_cost and not numbering


def _identity(
    experiment: Experiment, wishes: Wishes, goal: Goal, candidates: Candidates
) -> dict[str, Any]:
    used = {quantity.measure for quantity in goal.quantities} & experiment.described_measures.keys()
    return experiment.identity | {
        **vars(wishes),
        "objective": goal.objective.name,
        "epochs": experiment.epochs,
        "menu": digest((candidates.events, experiment.uncalibrated.menu)),  # with the baseline's
        "measure_digest": [experiment.described_measures[name]["source"] for name in sorted(used)],
    }
