"""Keeps levers' metrics, a user's measures and groups from taking a name that results use."""

from collections.abc import Sequence

from jaxsim.config.declarations import declarations
from jaxsim.core.measures import BUILT_IN, IN_GROUP, Measure
from jaxsim.errors import UserError

# The keys of a summary, of an epoch's row and of a user's row that are no measure and no setting.
OTHER_KEYS = set(
    """averaged_epochs behaviour can_refuse changes choice custom_measures device dropped_users
    epoch events folder greedy group groups items jaxsim lambda lambda_is_sound lever_metrics
    mean_gain notes option_names options out passes seconds target_delay_events
    target_delay_seconds user users users_read weight""".split()  # noqa: SIM905
)
# Levers report their payments under the built-in measure's name.
OPEN_TO_LEVERS = {"payments"}
OF_A_GROUP = ("users", "weight", "regret")  # what a summary says of a group, beside its measures


def check_names(metrics: Sequence[str], custom: Sequence[Measure], groups: Sequence[str]) -> None:
    taken = OTHER_KEYS | BUILT_IN.keys() | declarations().keys()
    named = [("A lever's metric", name) for name in metrics if name not in OPEN_TO_LEVERS]
    named += [("A measure", measure.name) for measure in custom]
    named += [("A measure", one.name + IN_GROUP) for one in custom if one.pooled]
    measures = [*BUILT_IN, *(name for _, name in named)]
    taken |= _columns_by_group(groups, measures)
    for what, name in named:
        if name in taken or not name.isidentifier():
            raise UserError(f"{what} cannot be called {name!r}. Give it another word.")
        taken.add(name)
    headings = [*metrics, *(measure.heading for measure in (*BUILT_IN.values(), *custom))]
    if repeated := [one.heading for one in custom if headings.count(one.heading) > 1]:
        raise UserError(f"Two measures have the label {repeated[0]!r}. Give yours another.")


def _columns_by_group(groups: Sequence[str], measures: Sequence[str]) -> set[str]:
    """Every `GROUP_measure`. A group named audit, say, would overwrite `audit_ndcg`."""
    columns: set[str] = set()
    for group in groups:
        its = {f"{group}_{name}" for name in (*measures, *OF_A_GROUP)}
        if clashes := its & (columns | OTHER_KEYS | BUILT_IN.keys()):
            raise UserError(
                f"A group cannot be called {group!r}, as results have another column "
                f"{min(clashes)!r}. Rename it in the user table."
            )
        columns |= its
    return columns
