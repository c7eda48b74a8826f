"""Exact answers about finite Markov decision processes."""

from exactmdp import interop, learning, plot
from exactmdp.analysis.classification import classify, diameter
from exactmdp.analysis.linear_programs import linear_program
from exactmdp.analysis.results import Evaluation
from exactmdp.analysis.sensitivities import sensitivity
from exactmdp.analysis.solutions import Solution
from exactmdp.analysis.solving import evaluate, solve
from exactmdp.analysis.sweeps import sweep
from exactmdp.criteria.average import Average, Blackwell
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.targets import Reach, RewardTo, TimeTo
from exactmdp.criteria.total import Total
from exactmdp.errors import ExactMDPError, RepairWarning
from exactmdp.formats.loading import load
from exactmdp.formats.saving import save
from exactmdp.model.chain import MarkovChain
from exactmdp.model.mdp import MDP
from exactmdp.model.policy_arrays import Labels, Positions
from exactmdp.progress import time_limit
from exactmdp.querying import query
from exactmdp.verification.certificates import certificate, verify
from exactmdp.verification.verdicts import check

__all__ = [
    "MDP",
    "Average",
    "Blackwell",
    "Discounted",
    "Evaluation",
    "ExactMDPError",
    "FiniteHorizon",
    "Labels",
    "MarkovChain",
    "Positions",
    "Reach",
    "RepairWarning",
    "RewardTo",
    "Solution",
    "TimeTo",
    "Total",
    "certificate",
    "check",
    "classify",
    "diameter",
    "evaluate",
    "interop",
    "learning",
    "linear_program",
    "load",
    "plot",
    "query",
    "save",
    "sensitivity",
    "solve",
    "sweep",
    "time_limit",
    "verify",
]
