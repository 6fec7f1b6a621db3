"""Checks that a log has the users' columns that a run names, and that `--infer` can use its own."""

from jaxsim.config.settings import Settings
from jaxsim.data.log import Log
from jaxsim.errors import UserError


def check_log(log: Log, settings: Settings) -> None:
    for name, flag in settings.user_columns.items():
        if name not in log.user_columns:
            raise UserError(
                f"This log was prepared without the users' column {name!r}, which --{flag} needs. "
                f"Prepare it again from its source, with --{flag}={name}, or with "
                "--private_columns to keep several."
            )
    if settings.infer and log.profile:
        from jaxsim.data.attributes import spelled_like  # It imports pyarrow.

        if shown := spelled_like(settings.infer, list(log.profile)):
            others = "/".join(name for name in log.profile if name not in shown)
            remedy = f"Set --profile_columns={others}" if others else "Use no profiles"
            raise UserError(
                f"The profiles would give the recommender {shown[0]}, which --infer must keep "
                f"from it. {remedy}, or infer another attribute."
            )


def check_inferable(histories: Log, attribute: str) -> None:
    """It takes two values among the users who are left after the filter, sample and split."""
    if len(values := set(histories.user_columns[attribute]) - {""}) < 2:
        had = f"only the value {values.pop()[:60]!r}" if values else "no value"
        raise UserError(
            f"--infer={attribute} has {had} among the run's {histories.num_users:,} users, so "
            "there is nothing to infer. Pick another attribute, or keep more users."
        )
