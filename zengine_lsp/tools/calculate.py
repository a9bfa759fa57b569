"""The calculate tool: arithmetic on exact fractions. No code is ever evaluated."""

import ast
import math
import operator
from collections.abc import Callable
from decimal import Context, Decimal, Inexact
from fractions import Fraction

from anyio import to_thread
from pydantic import Field

from zengine_lsp.text.wording import clipped
from zengine_lsp.tools.tool import Arguments, Tool, ToolContext, ToolError, ToolOutput

_MOST_DIGITS = 1_000
_LARGEST = 10**_MOST_DIGITS
_WORKING_DIGITS = 60
_SHOWN_DIGITS = 30

_OPERATORS: dict[type[ast.AST], Callable[[Fraction, Fraction], Fraction | int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_COMPARISONS: dict[type[ast.AST], Callable[[Fraction, Fraction], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_CONSTANTS = {
    "pi": Fraction("3.14159265358979323846264338327950288419716939937510582097494"),
    "e": Fraction("2.71828182845904523536028747135266249775724709369995957496697"),
}
_SUPPORTED = (
    "Use numbers without units or thousands separators, + - * / // % **, one comparison, pi, e, "
    "and abs, round, floor, ceil, min, max, sum, sqrt, exp, ln, log10."
)


class CalculateArguments(Arguments):
    expression: str = Field(min_length=1, max_length=2_000)


class Calculate(Tool[CalculateArguments]):
    name = "calculate"
    arguments = CalculateArguments

    def title(self, arguments: CalculateArguments, context: ToolContext) -> str:
        return arguments.expression

    async def run(self, arguments: CalculateArguments, context: ToolContext) -> ToolOutput:
        calculation = _Calculation(" ".join(arguments.expression.replace("^", "**").split()))
        try:
            answer = await to_thread.run_sync(calculation.answer, abandon_on_cancel=True)
        except ZeroDivisionError as error:
            raise ToolError("The expression divides by zero. Check its numbers.") from error
        except ArithmeticError as error:
            raise ToolError(
                f"The result is undefined, or needs over {_MOST_DIGITS:,} digits. Check the input."
            ) from error
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise ToolError(f"The expression cannot be read. {_SUPPORTED}") from error
        return ToolOutput(answer, clipped(answer, 40))


class _Calculation:
    def __init__(self, source: str) -> None:
        self._source = source
        self._decimals = Context(prec=_WORKING_DIGITS, Emax=_MOST_DIGITS, Emin=-_MOST_DIGITS)

    def answer(self) -> str:
        match ast.parse(self._source, mode="eval").body:
            case ast.Compare(left, [comparison], [right]) if type(comparison) in _COMPARISONS:
                holds = _COMPARISONS[type(comparison)](self._value(left), self._value(right))
                return "true" if holds else "false"
            case node:
                return self._written(self._value(node))

    def _written(self, value: Fraction) -> str:
        exact = Context(prec=4 * _MOST_DIGITS)
        number = exact.divide(value.numerator, value.denominator)
        if exact.flags[Inexact] or self._decimals.flags[Inexact]:
            rounded = Context(prec=_SHOWN_DIGITS).normalize(number)
            style = "f" if abs(rounded.adjusted()) < _SHOWN_DIGITS else "e"
            return f"{rounded:{style}} (rounded)"
        return f"{number:f}"

    def _value(self, node: ast.expr) -> Fraction:
        value = Fraction(self._evaluate(node))
        if max(abs(value.numerator), value.denominator) > _LARGEST:
            raise OverflowError
        return value

    def _evaluate(self, node: ast.expr) -> Fraction | int | Decimal:
        match node:
            case ast.Constant(int(number)):
                return number
            case ast.Constant(float()):
                # Taken from the text, because the parser has already rounded it to binary.
                decimal = Decimal(ast.get_source_segment(self._source, node) or "")
                if abs(decimal.adjusted()) > _MOST_DIGITS:
                    raise OverflowError
                return decimal
            case ast.Name(name) if name in _CONSTANTS:
                self._decimals.flags[Inexact] = True
                return _CONSTANTS[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand)
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._value(operand)
            case ast.BinOp(left, ast.Pow(), right):
                return self._power(self._value(left), self._value(right))
            case ast.BinOp(left, operation, right) if type(operation) in _OPERATORS:
                return _OPERATORS[type(operation)](self._value(left), self._value(right))
            case ast.Call(ast.Name(name), [ast.List(items) | ast.Tuple(items)] | [*items], []):
                return self._call(name, [self._value(item) for item in items])
            case _:
                raise ToolError(f"`{ast.unparse(node)}` is not supported. {_SUPPORTED}")

    def _power(self, base: Fraction, exponent: Fraction) -> Fraction | Decimal:
        bits = max(abs(base.numerator), base.denominator).bit_length()
        if exponent.denominator == 1 and bits * abs(exponent) <= 8 * _MOST_DIGITS:
            exact = base**exponent.numerator
            if max(abs(exact.numerator), exact.denominator) <= _LARGEST:
                return exact
        return self._decimals.power(self._decimal(base), self._decimal(exponent))

    def _call(self, name: str, values: list[Fraction]) -> Fraction | int | Decimal:
        match name, values:
            case "abs", [value]:
                return abs(value)
            case "floor" | "ceil", [value]:
                return math.floor(value) if name == "floor" else math.ceil(value)
            case "round", [value]:
                return _rounded(value, 0)
            case "round", [value, places] if abs(places) <= _MOST_DIGITS:
                return _rounded(value, int(places))
            case "min" | "max", [_, *_]:
                return min(values) if name == "min" else max(values)
            case "sum", _:
                return sum(values)
            case "sqrt" | "exp" | "ln" | "log10", [value]:
                result: Decimal = getattr(self._decimals, name)(self._decimal(value))
                return result
            case _:
                raise ToolError(f"This call of `{name}` is not supported. {_SUPPORTED}")

    def _decimal(self, value: Fraction) -> Decimal:
        return self._decimals.divide(value.numerator, value.denominator)


def _rounded(value: Fraction, places: int) -> Fraction:
    """Halves go away from zero, as on an invoice."""
    scale = Fraction(10) ** places
    size = math.floor(abs(value) * scale + Fraction(1, 2)) / scale
    return size if value >= 0 else -size
