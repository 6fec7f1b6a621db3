"""What a report's words mean."""

from jaxsim.analysis.study import Study
from jaxsim.core.measures import BUILT_IN, custom_measures

TERMS = {
    "Mechanism": "A menu of what a user may disclose to the platform.",
    "NDCG": (
        "How good the recommendations are: how high they rank an item that the user went on to "
        "take, and that was held out of their history. It is 100% for first place and 0 outside "
        "the first 100, as a mean over the user's held-out items."
    ),
    "Rewarded and audit NDCG": (
        "Users choose by how well their rewarded items are ranked, so that NDCG includes their "
        "luck in tuning to them. Audit items pay nothing, and show what really improved."
    ),
    "Gain, in points": "A difference from the baseline: from 10% to 11% is a gain of one point.",
    "Events disclosed": "The share of all the events in users' histories that they choose to show.",
    "Users disclosing": "The share of users who disclose at least one event.",
    "Welfare": (
        "A user's audit NDCG (rewarded, if there are no audit items) less the cost to their "
        "privacy."
    ),
    "Users worse off": (
        "The share of users whose welfare is lower than under the baseline with the same seed. "
        "Some are by luck alone, so it can be near a half where nothing changed on average."
    ),
    "Group, and its weight w": (
        "Users who care alike about privacy, or whom the user table puts together. Where their "
        "weights differ, w is the mean. At w = 0 disclosing costs them nothing, and at 1 "
        "disclosing everything costs as much as it gained users at first, on average. With "
        "--privacy_scale=own it is as much as it gained that user."
    ),
    "Cold start": "The recommendations for a user who discloses nothing.",
    "Informed users": (
        "They see what every option would have paid, and take the best. Other users find that "
        "out by trial and error."
    ),
    "Variant": "The same comparison again, with informed users and one assumption changed.",
    "Epoch and seed": (
        "In an epoch, every user chooses once and gets recommendations. Each seed repeats the "
        "simulation with other random draws."
    ),
    "Interval": (
        "The range for a difference, allowing for other users and other seeds. One that includes "
        "0 leaves the order open. A difference is clear if it does not."
    ),
    "Pareto front": "The mechanisms that no other beats on both NDCG and keeping data back.",
}
# These are explained only where some run has the measure.
OF_SOME_RUNS = {
    "profile_disclosers": "The share of users who disclose their profile.",
    "held": "The share of events that the platform trains on or serves from, chosen or not.",
    "trained_on": "The share of events that the model is trained on.",
    "retained": "The share of users who are on the platform. The others count as 0 in every mean.",
    "audit_utility": "What the ranks of the audit items are worth to a user, by --utility.",
    "payments": "What the platform pays a user for their data, in points of utility.",
    "net_utility": "The users' utility, which is their NDCG by default, less those payments.",
}
OF_LEVER = "A mean over users, which a lever reports."


def terms_of(study: Study | None) -> dict[str, str]:
    """The glossary, with the measures that only some studies have."""
    terms = dict(TERMS)
    for about in (run.description for run in (study.members if study else ())):
        had = (name for name in OF_SOME_RUNS if about.get(name) is not None)
        terms |= {BUILT_IN[name].label: OF_SOME_RUNS[name] for name in had}
        terms |= {name: OF_LEVER for name in about.get("lever_metrics", ()) if name not in BUILT_IN}
        terms |= {one.label: one.meaning for one in custom_measures(about) if one.meaning}
    return terms
