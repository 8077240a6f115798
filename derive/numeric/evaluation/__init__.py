"""Evaluates an expression at one point, exactly or in floats.

It shares nothing with either symbolic route: derivatives come from dual numbers, Jackson
derivatives from their quotient, and means from a distribution. That makes it the oracle for
witnesses and for generated code.
"""

from quatgrad.derive.numeric.evaluation.calculus import Evaluator, evaluate
from quatgrad.derive.numeric.evaluation.operations import HOLDS
from quatgrad.derive.numeric.evaluation.points import Distribution, Joint, Point
from quatgrad.derive.numeric.matrices import Value

__all__ = ["HOLDS", "Distribution", "Evaluator", "Joint", "Point", "Value", "evaluate"]
