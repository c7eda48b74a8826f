"""The answer to a problem, by the method that its number of parameters calls for."""

from __future__ import annotations

from exactmdp.parametric.one_parameter import IntervalSearch
from exactmdp.parametric.regions import Partition
from exactmdp.parametric.several_parameters import RegionSearch
from exactmdp.problem import Problem


def partition_of(problem: Problem) -> Partition:
    if problem.policy is not None:
        return Partition.whole(problem.evaluated())
    if not problem.names:
        return Partition.whole(problem.optimised())
    return (
        IntervalSearch(problem).partition()
        if len(problem.names) == 1
        else RegionSearch(problem).partition()
    )
