"""If a recommender platform gives users finer control over their data, who gains?"""

from jaxsim.data.events import Events
from jaxsim.data.log import Log
from jaxsim.data.summary import describe
from jaxsim.data.synthetic import synthetic
from jaxsim.errors import DivergenceError, UserError
from jaxsim.levers.base import Lever, Outcome, World
from jaxsim.mechanisms.menu import Menu
from jaxsim.mechanisms.percentage import percentage_split
from jaxsim.nudging.nudger import Nudger
from jaxsim.nudging.rasch.fit import fit_rasch
from jaxsim.nudging.sources import read_survey
from jaxsim.recommenders.base import FitInfo, Recommender
from jaxsim.simulation.loading import load
from jaxsim.simulation.loop import run, run_many
from jaxsim.simulation.result import Result
from jaxsim.simulation.train import train
from jaxsim.studies.benchmark import benchmark
from jaxsim.studies.conformance import check
from jaxsim.studies.paper.reproduce import reproduce
from jaxsim.studies.reading import read_study
from jaxsim.studies.reports.report import report
from jaxsim.studies.study import Study
from jaxsim.studies.surveys.analysis import rasch
from jaxsim.studies.surveys.evaluation import evaluate_nudges
from jaxsim.studies.sweeps.sweep import estimate, sweep
from jaxsim.users.bandits import EpsilonGreedy
from jaxsim.users.costs import Sizes
from jaxsim.users.policy import Offer, Policy
from jaxsim.version import __version__

__all__ = [
    "DivergenceError",
    "EpsilonGreedy",
    "Events",
    "FitInfo",
    "Lever",
    "Log",
    "Menu",
    "Nudger",
    "Offer",
    "Outcome",
    "Policy",
    "Recommender",
    "Result",
    "Sizes",
    "Study",
    "UserError",
    "World",
    "__version__",
    "benchmark",
    "check",
    "describe",
    "estimate",
    "evaluate_nudges",
    "fit_rasch",
    "load",
    "percentage_split",
    "rasch",
    "read_study",
    "read_survey",
    "report",
    "reproduce",
    "run",
    "run_many",
    "sweep",
    "synthetic",
    "train",
]
