"""What summaries and reports say where a lever's result follows from how bandits explore."""

from typing import Any

from jaxsim.runner.wording import is_informed

INSTEAD = "Use --policy=informed, whose users do not explore."


def lever_notes(identity: dict[str, Any]) -> list[str]:
    if is_informed(identity):
        return []
    notes = []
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
