"""Draws the studies' figures from their sweeps' folders: python docs/draw_studies.py runs"""

import sys
from pathlib import Path

import jaxsim
from jaxsim.analysis.reports import comparison, figures, regroup
from jaxsim.pages.pictures import png

FIGURES = Path(__file__).parent / "figures"
STUDIES = ("price", "opt_out", "noise", "nudges", "withhold", "retention", "inference")
BASELINES = {"noise": "privacy_epsilon=30"}

if __name__ == "__main__":
    for name in sys.argv[2:] or STUDIES:
        study = regroup.regrouped(jaxsim.read_study(Path(sys.argv[1], name)), None)
        (scenario,) = comparison.scenarios(study, BASELINES.get(name))
        draw = figures.leak if name == "inference" else figures.response
        picture = draw(scenario, figures.styles_for(study.members))
        (FIGURES / f"{name}.png").write_bytes(png(picture.figure, dpi=110))
