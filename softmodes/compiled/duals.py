"""Dual numbers whose arithmetic emits LLVM vector instructions. `packs` hands them to Numba."""

import math
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from softmodes.compiled import LANES

VECTOR = ir.VectorType(ir.DoubleType(), LANES)
# Fusing a product into a sum is the only liberty that the optimizer gets.
_FUSE = ("contract",)
# π in three parts. The first two are short, so their products with a count of half turns are exact.
_PI = (3.1415926218032837, 3.1786509424591713e-08, 1.2246467991473532e-16)
_TAYLOR_TERMS = 11
# ln 2 likewise.
_LN2 = (0.6931471803691238, 1.9082149292705877e-10)
_WORDS = ir.VectorType(ir.IntType(64), LANES)
# A double's exponent starts at this bit, and has this bias.
_MANTISSA, _BIAS = 52, 1023


@dataclass(frozen=True)
class Dual:
    """A value in each lane, and its derivative along one direction. A `slope` of None is exactly zero."""

    builder: Any
    value: Any
    slope: Any = None

    def constant(self, number: float) -> "Dual":
        return Dual(self.builder, ir.Constant(VECTOR, [float(number)] * LANES))

    def __neg__(self) -> "Dual":
        return self * self.constant(-1)

    def __add__(self, other: "Dual") -> "Dual":
        return Dual(self.builder, self._sum(self.value, other.value), self._sum(self.slope, other.slope))

    def __sub__(self, other: "Dual") -> "Dual":
        return self + -other

    def __mul__(self, other: "Dual") -> "Dual":
        slope = self._sum(self._product(self.slope, other.value), self._product(self.value, other.slope))
        return Dual(self.builder, self._product(self.value, other.value), slope)

    def __truediv__(self, other: "Dual") -> "Dual":
        inverse = Dual(self.builder, self.builder.fdiv(self.constant(1).value, other.value))
        return self * other._chain(inverse, -(inverse * inverse))

    def sqrt(self) -> "Dual":
        root = self._call("sqrt")
        return self._chain(root, self.constant(0.5) / root)

    def sincos(self) -> tuple["Dual", "Dual"]:
        """Sine and cosine to 3e-16. The C library's would run one lane at a time."""
        angle = Dual(self.builder, self.value)
        half_turns = (angle * self.constant(1 / math.pi))._call("rint")
        for part in _PI:
            angle -= half_turns * self.constant(part)
        odd = half_turns - (half_turns * self.constant(0.5))._call("floor") * self.constant(2)
        sign = self.constant(1) - odd - odd
        square = -(angle * angle)
        sine = square.series(1, _TAYLOR_TERMS) * angle * sign
        cosine = square.series(0, _TAYLOR_TERMS) * sign
        return self._chain(sine, cosine), self._chain(cosine, -sine)

    def least(self, other: "Dual") -> "Dual":
        """The smaller value, with no derivative. It is NaN if `self` is."""
        is_other = self.builder.fcmp_ordered("<", other.value, self.value)
        return Dual(self.builder, self.builder.select(is_other, other.value, self.value))

    def expm1(self) -> "Dual":
        """eˣ − 1 to a few roundings, however small x is. It stops growing at x = 700."""
        limit = self.constant(700)
        x = -(-self.least(limit)).least(limit)
        doublings = (x * self.constant(1 / math.log(2)))._call("rint")
        for part in _LN2:
            x -= doublings * self.constant(part)
        small = x * x._polynomial([1 / math.factorial(power) for power in range(1, 15)])
        scale = doublings._power_of_two()
        result = scale * small + (scale - self.constant(1))
        return self._chain(result, result + self.constant(1))

    def log1p(self) -> "Dual":
        """ln(1 + x) to a few roundings, however small x is. For x ≤ −1 it means nothing."""
        one = self.constant(1)
        x = Dual(self.builder, self.value)
        doublings = ((one + x) * self.constant(math.sqrt(2)))._exponent()
        scale = (-doublings)._power_of_two()
        rest = x * scale + (scale - one)
        ratio = rest / (rest + self.constant(2))
        small = ratio * (ratio * ratio)._polynomial([2 / (2 * power + 1) for power in range(11)])
        return self._chain(small + doublings * self.constant(math.log(2)), one / (one + x))

    def series(self, first: int, terms: int) -> "Dual":
        """Σ self^j / (2j + first)! over j below `terms`."""
        return self._polynomial([1 / math.factorial(2 * power + first) for power in range(terms)])

    def _polynomial(self, coefficients: list[float]) -> "Dual":
        result = self.constant(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            result = result * self + self.constant(coefficient)
        return result

    def _power_of_two(self) -> "Dual":
        """2 to this whole number. Added to 2⁵², a whole number stands in the lowest bits."""
        bits = self.builder.bitcast((self + self.constant(2**_MANTISSA + _BIAS)).value, _WORDS)
        return Dual(self.builder, self.builder.bitcast(self.builder.shl(bits, _words(_MANTISSA)), VECTOR))

    def _exponent(self) -> "Dual":
        """⌊log₂⌋ of a positive number."""
        biased = self.builder.lshr(self.builder.bitcast(self.value, _WORDS), _words(_MANTISSA))
        shifted = self.builder.or_(biased, _words((_BIAS + _MANTISSA) << _MANTISSA))
        return Dual(self.builder, self.builder.bitcast(shifted, VECTOR)) - self.constant(2**_MANTISSA + _BIAS)

    def _chain(self, result: "Dual", derivative: "Dual") -> "Dual":
        return Dual(self.builder, result.value, self._product(derivative.value, self.slope))

    def _call(self, name: str) -> "Dual":
        signature = ir.FunctionType(VECTOR, [VECTOR])
        function = cgutils.get_or_insert_function(self.builder.module, signature, f"llvm.{name}.v{LANES}f64")
        return Dual(self.builder, self.builder.call(function, [self.value]))

    def _sum(self, a: Any, b: Any) -> Any:
        if a is None:
            return b
        if b is None:
            return a
        return self.builder.fadd(a, b, flags=_FUSE)

    def _product(self, a: Any, b: Any) -> Any:
        return None if a is None or b is None else self.builder.fmul(a, b, flags=_FUSE)


def _words(number: int) -> Any:
    return ir.Constant(_WORDS, [number] * LANES)
