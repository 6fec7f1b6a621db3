# The public names. `__init__.py` reads this file, and imports each name when it is first used.
# A package with a star adds its built-in classes.

from jaxsim.analysis.paper.reproduce import reproduce as reproduce
from jaxsim.analysis.reading import read_study as read_study
from jaxsim.analysis.reports.report import report as report
from jaxsim.analysis.study import Study as Study
from jaxsim.analysis.sweep import estimate as estimate, sweep as sweep
from jaxsim.benchmarking.benchmark import benchmark as benchmark
from jaxsim.config.conformance import check as check
from jaxsim.config.loading import load as load
from jaxsim.config.make import make as make
from jaxsim.core.env import Env as Env, Info as Info
from jaxsim.core.measures import Measure as Measure
from jaxsim.core.params import Params as Params
from jaxsim.core.state import State as State
from jaxsim.core.user_results import UserResults as UserResults
from jaxsim.data.events import Events as Events
from jaxsim.data.log import Log as Log
from jaxsim.data.summary import describe as describe
from jaxsim.data.synthetic import synthetic as synthetic
from jaxsim.designing.design import design as design
from jaxsim.errors import DivergenceError as DivergenceError, UserError as UserError
from jaxsim.levers import *
from jaxsim.levers.base import Lever as Lever
from jaxsim.levers.inputs import Lists as Lists, Outcome as Outcome, Uses as Uses, World as World
from jaxsim.mechanisms.menu import Menu as Menu
from jaxsim.mechanisms.percentage import percentage_split as percentage_split
from jaxsim.nudging.analyses.evaluation import evaluate_nudges as evaluate_nudges
from jaxsim.nudging.analyses.survey_fit import rasch as rasch
from jaxsim.nudging.nudger import Nudger as Nudger
from jaxsim.nudging.rasch.fit import fit_rasch as fit_rasch
from jaxsim.nudging.sources import read_survey as read_survey
from jaxsim.recommenders import *
from jaxsim.recommenders.base import FitInfo as FitInfo, Recommender as Recommender
from jaxsim.runner.result import Result as Result
from jaxsim.runner.run import run as run, run_many as run_many
from jaxsim.runner.train import train as train
from jaxsim.users import *
from jaxsim.users.costs import Sizes as Sizes
from jaxsim.users.policy import Offer as Offer, Policy as Policy
from jaxsim.version import __version__ as __version__
