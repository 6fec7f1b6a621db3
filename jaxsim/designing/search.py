"""The search: score menus on the table, play the best few, and repeat from the best one's model."""

import contextlib
import functools
import itertools
import sys
from collections.abc import Collection, Iterable, Sequence

import jax
import numpy as np
from tqdm import tqdm

from jaxsim.analysis.reports.comparison import DEFAULT_BASELINE
from jaxsim.designing.brief import Brief
from jaxsim.designing.candidates import Picks
from jaxsim.designing.goal import ROUNDING
from jaxsim.designing.playing import Player
from jaxsim.designing.record import Played, Record, Round
from jaxsim.designing.scoring import Scores, Sheet, correction, explore, score_menus
from jaxsim.designing.table import Table
from jaxsim.errors import UserError
from jaxsim.mechanisms.options import EVERYTHING, menu_text
from jaxsim.runner.populations import STALLED

START = menu_text([EVERYTHING])  # It is all_or_nothing.
LEADERS = 3  # So many of the table's best new menus are played in each round.
BANDS = 4  # The first round cuts the disclosure of all_or_nothing into so many equal bands.


def most_in_a_round(brief: Brief) -> int:
    """The leaders, and the best of each smaller size."""
    return LEADERS + brief.max_options - 2


def size_of(menu: str) -> int:
    """The number of its options, counting nothing."""
    return menu.count("/") + 2


def ranked(brief: Brief, record: Record, menus: Iterable[str] | None = None) -> list[str]:
    """Played menus, from the best. By default all of them."""
    names = list(record.played if menus is None else menus)
    played = [record.played[name] for name in names]
    scores, errors = np.array([one.scores for one in played]), [one.errors for one in played]
    order = brief.goal.ranking(scores, np.array(errors), list(map(size_of, names)))
    return [names[place] for place in order]


def best_menu(brief: Brief, record: Record) -> str | None:
    """The one menu to confirm, if any but the baseline meets the constraints."""
    best = next(menu for menu in ranked(brief, record) if menu != _played_baseline(brief))
    return best if brief.goal.shortfall(record.played[best].scores) == 0 else None


def search(brief: Brief, record: Record) -> None:
    """Completes `record`. It goes through any stored rounds, and skips what they have done."""
    if record.is_complete:
        return
    with contextlib.ExitStack() as ending:
        bar = tqdm(
            desc="search",
            total=1,
            unit="menu",
            disable=not brief.options.progress,
            mininterval=0.1 if sys.stderr.isatty() else 2,
        )
        player = Player(brief, ending, most_in_a_round(brief))
        _Search(brief, record, player, ending.enter_context(bar)).run()
    record.is_complete = True
    record.save()


def _played_baseline(brief: Brief) -> str:
    return START if brief.baseline == DEFAULT_BASELINE else brief.baseline


class _Search:
    def __init__(self, brief: Brief, record: Record, player: Player, bar: tqdm) -> None:
        self._brief, self._record, self._player, self._bar = brief, record, player, bar

    def run(self) -> None:
        record, anchor, menus = self._record, START, [START]
        self._play(menus)
        for number in itertools.count():
            if number == len(record.rounds):
                record.rounds.append(self._round(anchor))
                record.save()
            scored, shortlist = record.rounds[number].scored, record.rounds[number].shortlist
            self._bar.total += len(shortlist)
            self._bar.set_postfix_str(f"round {number + 1}, from {scored:,} menus on the table")
            self._play(shortlist)
            menus += shortlist
            if not any(self._brief.goal.disclosure(record.played[menu].scores) for menu in menus):
                raise UserError(
                    f"{STALLED} The search then cannot tell menus apart. Give some users w = 0, or "
                    "use another --model."
                )
            best = ranked(self._brief, record, menus)[0]
            if best == anchor and number:  # The first round's table had no correction.
                return
            anchor = best

    def _play(self, menus: Sequence[str]) -> None:
        brief, record, goal = self._brief, self._record, self._brief.goal
        new = [menu for menu in menus if menu not in record.played]
        self._bar.update(len(menus) - len(new))
        if not new:
            return
        results = self._player.play([_played_baseline(brief), *new])
        _, baseline = next(results)
        for menu, runs in results:
            found = [brief.searched.estimate(runs, baseline, one) for one in goal.quantities]
            scores, errors, _ = np.array(found).T
            for constraint, score in zip(goal.constraints, goal.by_constraint(scores), strict=True):
                if np.isnan(score) and not constraint.is_for_each:
                    raise UserError(f"The search has no user in the group of {constraint.text}.")
            # The error of a single user is infinite, which the record would not keep.
            record.played[menu] = Played(scores, np.where(np.isinf(errors), np.nan, errors))
            record.save()
            self._bar.update()

    def _round(self, anchor: str) -> Round:
        brief, played = self._brief, self._record.played
        sheet = jax.device_put(self._sheet(anchor))
        on_table = functools.partial(score_menus, sheet, width=brief.max_options)
        tried = on_table(list(map(brief.candidates.picks, played)))
        misses = np.array([one.scores for one in played.values()]) - tried

        def score(menus: list[Picks]) -> np.ndarray:
            scores = on_table(menus)
            disclosure = brief.goal.disclosure
            return scores + correction(disclosure(scores), disclosure(tried), misses)

        def from_best(scores: Scores) -> list[Picks]:
            menus, values = list(scores), np.array(list(scores.values()))
            order = brief.goal.ranking(values, played[anchor].errors, list(map(len, menus)))
            return [menus[place] for place in order]

        scores = explore(len(brief.candidates.texts) - 1, brief.max_options - 1, score, from_best)
        menus = {brief.candidates.mechanism(picks): scores[picks] for picks in from_best(scores)}
        chosen = self._leaders(menus) if self._record.rounds else self._first_menus(menus)
        shortlist = [menu for menu in dict.fromkeys(chosen) if menu not in played]
        return Round(anchor, len(scores), shortlist, self._front(scores))

    def _sheet(self, anchor: str) -> Sheet:
        half, quantities = self._brief.searched, self._brief.goal.quantities
        runs, tables = self._player.results(anchor), self._player.tables(anchor)
        members = half.members(runs[0]["user"])

        def counted(*of_seeds: np.ndarray) -> np.ndarray:
            """[C, members x seeds], in the order of the flattened weights."""
            return np.stack(of_seeds, axis=-1)[:, members].reshape(len(of_seeds[0]), -1)

        table: Table = jax.tree.map(counted, *tables)
        parts = [
            table.measures[one.measure] * half.weights(runs, one).ravel() for one in quantities
        ]
        if not np.isfinite(parts).all():
            raise UserError(
                "A measure is not finite for some candidate. Guard each division and logarithm in "
                "your cost, utility, lever or measure."
            )
        share = table.measures["disclosed"]
        return Sheet(table.value, table.allowed, table.cost, share, np.array(parts, np.float32))

    def _leaders(self, menus: Collection[str]) -> list[str]:
        """Of `menus`, which run from the best: the first new ones, and the first of each size."""
        new = (menu for menu in menus if menu not in self._record.played)
        by_size = {size_of(menu): menu for menu in reversed(list(menus))}
        return [*itertools.islice(new, LEADERS), *by_size.values()]

    def _first_menus(self, menus: dict[str, np.ndarray]) -> list[str]:
        """The leaders among those with `all`, and the best in each lower band of disclosure.

        Without `all`, users with w = 0 supply less. The table flatters such menus until it has a
        correction for them, and the bands are played to find that.
        """
        disclosure = self._brief.goal.disclosure
        width = max(ROUNDING, float(disclosure(menus[START]))) / BANDS
        by_band = {int(disclosure(menus[menu]) / width): menu for menu in reversed(menus)}
        lower = [by_band[band] for band in range(BANDS - 1) if band in by_band]
        return self._leaders([menu for menu in menus if menu.endswith(f"/{EVERYTHING}")]) + lower

    def _front(self, scores: Scores) -> list[list[float]]:
        values = np.array(list(scores.values()))
        disclosure, gain = self._brief.goal.disclosure(values), self._brief.goal.gain(values)
        disclosure = disclosure.clip(0, 1)  # The correction may have carried it past an end.
        order = np.lexsort((-gain, disclosure))
        rises = np.diff(np.maximum.accumulate(gain[order]), prepend=-np.inf) > 0
        return np.stack([disclosure, gain], axis=1)[order[rises]].round(6).tolist()
