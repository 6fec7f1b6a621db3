"""Generates a log in which both users' tastes and the order of their events can be learned."""

import numpy as np

from jaxsim.data.log import Rows, offsets
from jaxsim.errors import UserError

MAX_EVENTS = 100_000_000
GENRE_SIZE = 50
FAVOURITE_GENRES = 3
SEQUEL_CHANCE = 0.4
MEAN_GAP_SECONDS = 4 * 86_400
START_TIME = 1_600_000_000
REDRAWS = 4
REGIONS = 5


def synthetic(users: int = 300, items: int = 600, events: int = 24_000, seed: int = 0) -> Rows:
    """Generates random events.

    Each event either follows on from the user's previous item, or is a fresh pick from one of the
    user's favourite genres. It has a `rating` from 1 to 5.

    Args:
        users: the number of users.
        items: the number of items.
        events: the number of events in all, before any filter.
        seed: the same seed always gives the same events.

    Returns:
        rows that `load`, `run` and the other functions take as their `data`.
    """
    if not (1 <= users <= events <= MAX_EVENTS and 1 <= items <= events and 0 <= seed < 2**32):
        raise UserError(
            "A synthetic log needs at least one user and one item, no more of either than events, "
            f"at most {MAX_EVENTS:,} events and a seed below 2^32."
        )
    random = np.random.RandomState(seed)  # The one NumPy generator whose stream never changes.

    shortest = max(1, int(0.6 * events / users))
    activity = random.lognormal(size=users)
    lengths = shortest + random.multinomial(events - shortest * users, activity / activity.sum())
    user = np.repeat(np.arange(users), lengths)
    first = offsets(lengths)[:-1]

    # Powers of a uniform draw favour the first genres, and the first items of each.
    genres = max(1, items // GENRE_SIZE)
    favourites = (genres * random.rand(users, FAVOURITE_GENRES) ** 1.5).astype(int)
    genre = favourites[user, random.randint(FAVOURITE_GENRES, size=events)]
    pick = ((genre + random.rand(events) ** 1.5) * items / genres).astype(int)

    is_pick = random.rand(events) >= SEQUEL_CHANCE
    is_pick[first] = True
    last_pick = np.maximum.accumulate(np.where(is_pick, np.arange(events), 0))
    travelled = np.cumsum(random.geometric(0.5, events))
    item = (pick[last_pick] + travelled - travelled[last_pick]) % items

    # An event that repeats a user's item is moved to another item, further away in each round.
    for reach in np.geomspace(GENRE_SIZE / 2, max(items, GENRE_SIZE), REDRAWS).astype(int):
        repeat = np.ones(events, bool)
        repeat[np.unique(user * items + item, return_index=True)[1]] = False
        item[repeat] = (item[repeat] + random.randint(1, reach, np.count_nonzero(repeat))) % items

    elapsed = np.cumsum(random.geometric(1 / MEAN_GAP_SECONDS, events), dtype=np.int64)
    time = START_TIME + elapsed - elapsed[first][user]
    item_ids = _ids("i", random.permutation(items))
    profile = {
        "genre": _ids("g", favourites[:, 0]),
        "region": _ids("r", random.randint(REGIONS, size=users)),  # unrelated to any taste
    }
    genre_of_item = _ids("g", np.arange(items) * genres // items)
    categories = np.fromiter(zip(genre_of_item), object)
    # An item's quality, give or take a star. A new draw goes last, so that no earlier one changes.
    rating = random.randint(2, 5, items, np.int8)[item] + random.randint(-1, 2, events, np.int8)
    user_ids = _ids("u", np.arange(users))
    return Rows(
        user, item, time, user_ids, item_ids, profile, categories, columns={"rating": rating}
    )


def _ids(prefix: str, numbers: np.ndarray) -> np.ndarray:
    return np.array([f"{prefix}{number}" for number in numbers], object)
