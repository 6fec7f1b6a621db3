"""What summaries and reports say where a lever's result could be misread."""

from typing import Any

from jaxsim.runner.wording import is_informed

INSTEAD = "Use --policy=informed, whose users do not explore."


def lever_notes(identity: dict[str, Any], summary: dict[str, Any]) -> list[str]:
    notes = []
    if summary.get("trained_on") == 0 < summary["disclosed_events"]:
        notes.append(
            f"Under {summary['mechanism']}, a lever kept all that was disclosed out of training. "
            "If it names segments by their numbers, it may be meant for another menu."
        )
    if summary.get("retained", 1) < 1:
        notes.append("Absent users count as 0 in every mean, also where users are worse off.")
    if is_informed(identity):
        return notes
    if identity.get("retention"):
        notes.append(
            "Bandits explore by disclosing, and --retention keeps what they only tried out. So "
            "the platform holds more than users meant to give, and with forever nearly all. "
            f"{INSTEAD}"
        )
    if identity.get("churn"):
        notes.append(
            "Bandits explore options that pay less than the cold start, and under --churn they "
            f"can leave for that alone. {INSTEAD}"
        )
    return notes
