"""The errors that are not bugs."""


class UserError(ValueError):
    """Something that the user can put right. The message names the cause and the remedy."""


class DivergenceError(UserError):
    """A recommender gave a NaN score, or a Rasch fit did not converge."""
