"""The errors that are not bugs."""


class UserError(ValueError):
    """Something that the user can put right. The message names the cause and the remedy."""


class DivergenceError(UserError):
    """The recommender gave a NaN score, so no ranking of it means anything."""
