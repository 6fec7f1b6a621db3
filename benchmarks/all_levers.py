"""Settings that turn every lever and every measure on, at values that change no result."""

NEUTRAL_LEVERS = {
    **{"price": 0, "attention": 1, "switching_cost": 0, "privacy_epsilon": 1000},
    **{"sensitivities": 0.1, "withhold": "both", "retention": 0, "min_share": 0, "churn": 0},
    **{"launch_at": 0, "breach_at": 1, "breach_factor": 1},
}
LIST_MEASURES = {"measure": "coverage+exposure_gini+list_popularity"}
