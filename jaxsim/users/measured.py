"""Each user's weight and named group, from the columns of a user table."""

import re

import numpy as np

from jaxsim.data.log import Log
from jaxsim.errors import UserError
from jaxsim.limits import MAX_GROUPS, MAX_WEIGHT

LONGEST_NAME = 60
# A group's name goes to terminals and into a header of one line. "everyone" stands beside it.
UNFIT_NAME = re.compile(rf"[\x00-\x1f\x7f-\x9f]|.{{{LONGEST_NAME + 1}}}|^everyone$")


def weights_in(users: Log, name: str) -> np.ndarray:
    """float64[U]: the numbers in this one of `users.user_columns`."""
    import pyarrow

    from jaxsim.data.numbers import column_numbers

    column = _filled(users, "weight", name)
    weight = column_numbers(pyarrow.array(column, pyarrow.string()))
    for is_faulty, fault in (
        (np.isnan(weight), "is not plainly a number. Write it as in 1250 or 1.25"),
        ((weight < 0) | (weight > MAX_WEIGHT), f"is not from 0 to {MAX_WEIGHT:g}. Rescale it"),
    ):
        if is_faulty.any():
            first = is_faulty.argmax()
            raise UserError(
                f"In --weight_column={name}, user {users.user_ids[first]!r} has "
                f"{column[first][:LONGEST_NAME]!r}, which {fault}. "
                f"Users with such a weight: {is_faulty.sum():,}."
            )
    return weight + 0.0  # This turns -0 into 0.


def groups_in(users: Log, name: str) -> tuple[tuple[str, ...], np.ndarray]:
    """The sorted names in this one of `users.user_columns`, and each user's index into them."""
    cells = [" ".join(cell.split()) for cell in _filled(users, "group", name)]
    names, group = np.unique(np.array(cells, object), return_inverse=True)
    if len(names) > MAX_GROUPS:
        some = ", ".join(repr(one[:LONGEST_NAME]) for one in names[: MAX_GROUPS + 1])
        raise UserError(
            f"--group_column={name} has {len(names):,} values, such as {some}, and a run can have "
            f"{MAX_GROUPS} groups. Merge some in the user table."
        )
    if unfit := next(filter(UNFIT_NAME.search, names), None):
        raise UserError(
            f"A group cannot be called {unfit[: LONGEST_NAME + 1]!r}. In --group_column={name}, "
            f"give it a name of up to {LONGEST_NAME} visible characters, other than 'everyone'."
        )
    return tuple(names), group


def _filled(users: Log, what: str, name: str) -> np.ndarray:
    column = users.user_columns[name]
    if len(lacking := users.user_ids[column == ""]):
        raise UserError(
            f"Users with no {what} in --{what}_column={name}: {len(lacking):,} of the run's "
            f"{users.num_users:,}, such as {lacking[0]!r}. Give each a row and a {what} in the "
            "user table, with the id spelled as in the log, or take them out of the log."
        )
    return column
