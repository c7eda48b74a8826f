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
from exactmdp.analysis.curves import Curve, Extremum, Monotonicity
from exactmdp.analysis.derivation import Derivation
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
    NoOptimumError,
    NotApplicableError,
    OutOfTimeError,
    RepairWarning,
    TooLargeError,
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
from exactmdp.typing import Labels, Positions
from exactmdp.verification.certificates import certificate, verify
from exactmdp.verification.checker import Verification
from exactmdp.verification.verdicts import Mistake, Verdict, check

__all__ = [
    "CTMC",
    "CTMDP",
    "MDP",
    "ActionValues",
    "Average",
    "Blackwell",
    "CanonicalForm",
    "Classification",
    "Criterion",
    "Curve",
    "Derivation",
    "Discounted",
    "Effects",
    "Evaluation",
    "ExactMDPError",
    "Extremum",
    "FiniteHorizon",
    "Labels",
    "LinearProgram",
    "MarkovChain",
    "Mistake",
    "Monotonicity",
    "NoOptimumError",
    "NotApplicableError",
    "OutOfTimeError",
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
    "TimeTo",
    "TooLargeError",
    "Total",
    "Trace",
    "UndecidedError",
    "UnknownNameError",
    "Verdict",
    "Verification",
    "Witness",
    "certificate",
    "check",
    "classify",
    "diameter",
    "evaluate",
    "examples",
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
    "typing",
    "verify",
]

_register_printer(_printer)
