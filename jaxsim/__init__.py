"""If a recommender platform gives users finer control over their data, who gains?"""

from jaxsim.data.events import Events
from jaxsim.data.log import Log
from jaxsim.data.summary import describe
from jaxsim.data.synthetic import synthetic
from jaxsim.errors import DivergenceError, UserError
from jaxsim.mechanisms.menu import Menu
from jaxsim.mechanisms.percentage import percentage_split
from jaxsim.recommenders.base import FitInfo, Recommender
from jaxsim.simulation.loading import load
from jaxsim.simulation.loop import run, run_many
from jaxsim.simulation.result import Result
from jaxsim.simulation.train import train
from jaxsim.studies.benchmark import benchmark
from jaxsim.studies.paper.reproduce import reproduce
from jaxsim.studies.reports.report import report
from jaxsim.studies.study import Study, read_study
from jaxsim.studies.sweeps.sweep import estimate, sweep
from jaxsim.users.epsilon_greedy import EpsilonGreedy
from jaxsim.users.policy import Offer, Policy
from jaxsim.version import __version__

__all__ = [
    "DivergenceError",
    "EpsilonGreedy",
    "Events",
    "FitInfo",
    "Log",
    "Menu",
    "Offer",
    "Policy",
    "Recommender",
    "Result",
    "Study",
    "UserError",
    "__version__",
    "benchmark",
    "describe",
    "estimate",
    "load",
    "percentage_split",
    "read_study",
    "report",
    "reproduce",
    "run",
    "run_many",
    "sweep",
    "synthetic",
    "train",
]
