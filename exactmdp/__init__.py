"""Exact answers about finite Markov decision processes.

Build an `MDP` or a `MarkovChain`, or `load` one, and `solve` it under a criterion such as
`Discounted` or `Average`. Any name in a probability, a reward or a discount is a parameter, and the
answer is then a formula in it.

>>> import exactmdp as em
>>> em.solve(em.examples.repair(), em.Discounted("9/10")).policy
{'good': 'wait', 'belt': 'wait', 'engine': 'repair'}
"""

from exactmdp import examples, interop, learning, plot, typing
from exactmdp.analysis.classification import Classification, Witness, classify, diameter
from exactmdp.analysis.comparisons import Comparison, NamedValues, Threshold, compare
from exactmdp.analysis.constrained_solutions import ConstrainedSolution
from exactmdp.analysis.curves import Curve, Extremum, Monotonicity
from exactmdp.analysis.derivation import Derivation
from exactmdp.analysis.extremes import BoxExtremum, Extremes, extremes
from exactmdp.analysis.fronts import ParetoFront, Vertex, pareto
from exactmdp.analysis.grids import GridView
from exactmdp.analysis.linear_programs import LinearProgram, linear_program
from exactmdp.analysis.results import Evaluation, Result
from exactmdp.analysis.sensitivities import Effects, Sensitivity, sensitivity
from exactmdp.analysis.solutions import Piece, Solution, Switch
from exactmdp.analysis.solving import evaluate, solve
from exactmdp.analysis.sweeps import Sweep, sweep
from exactmdp.criteria.average import Average
from exactmdp.criteria.base import Criterion
from exactmdp.criteria.blackwell import Blackwell
from exactmdp.criteria.discounted import Discounted
from exactmdp.criteria.horizon import FiniteHorizon
from exactmdp.criteria.reach import Reach
from exactmdp.criteria.reward_to import RewardTo
from exactmdp.criteria.time_to import TimeTo
from exactmdp.criteria.total import Total
from exactmdp.errors import (
    ExactMDPError,
    InfeasibleError,
    NoOptimumError,
    NotApplicableError,
    OutOfTimeError,
    RepairWarning,
    TooLargeError,
    UnansweredError,
    UndecidedError,
    UnknownNameError,
)
from exactmdp.formats.loading import load
from exactmdp.formats.saving import save
from exactmdp.model.chain_forms import CanonicalForm, Reversibility
from exactmdp.model.chain_laws import Trace
from exactmdp.model.continuous import CTMC, CTMDP
from exactmdp.model.display import register_printer as _register_printer
from exactmdp.model.mdp import MDP, MarkovChain
from exactmdp.model.policies import StepPolicy
from exactmdp.model.views import ActionValues, StateValues
from exactmdp.presentation import printer as _printer
from exactmdp.progress import time_limit
from exactmdp.querying import query
from exactmdp.typing import Between, Labels, Positions
from exactmdp.verification.certificates import certificate, verify
from exactmdp.verification.checker import Verification
from exactmdp.verification.verdicts import Mistake, Verdict, check

__all__ = [
    "CTMC",
    "CTMDP",
    "MDP",
    "ActionValues",
    "Average",
    "Between",
    "Blackwell",
    "BoxExtremum",
    "CanonicalForm",
    "Classification",
    "Comparison",
    "ConstrainedSolution",
    "Criterion",
    "Curve",
    "Derivation",
    "Discounted",
    "Effects",
    "Evaluation",
    "ExactMDPError",
    "Extremes",
    "Extremum",
    "FiniteHorizon",
    "GridView",
    "InfeasibleError",
    "Labels",
    "LinearProgram",
    "MarkovChain",
    "Mistake",
    "Monotonicity",
    "NamedValues",
    "NoOptimumError",
    "NotApplicableError",
    "OutOfTimeError",
    "ParetoFront",
    "Piece",
    "Positions",
    "Reach",
    "RepairWarning",
    "Result",
    "Reversibility",
    "RewardTo",
    "Sensitivity",
    "Solution",
    "StateValues",
    "StepPolicy",
    "Sweep",
    "Switch",
    "Threshold",
    "TimeTo",
    "TooLargeError",
    "Total",
    "Trace",
    "UnansweredError",
    "UndecidedError",
    "UnknownNameError",
    "Verdict",
    "Verification",
    "Vertex",
    "Witness",
    "certificate",
    "check",
    "classify",
    "compare",
    "diameter",
    "evaluate",
    "examples",
    "extremes",
    "interop",
    "learning",
    "linear_program",
    "load",
    "pareto",
    "plot",
    "query",
    "save",
    "sensitivity",
    "solve",
    "sweep",
    "time_limit",
    "typing",
    "verify",
]

_register_printer(_printer)
