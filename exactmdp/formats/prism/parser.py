"""PRISM text to a `Program`, or to a refusal that names what is not supported."""

from __future__ import annotations

import re
from typing import Any

from exactmdp.algebra.text.parsing import check_nesting
from exactmdp.errors import ExactMDPError, quoted
from exactmdp.formats.prism.expression_grammar import Named
from exactmdp.formats.prism.model_grammar import ModelGrammar, ModelType, RewardBlock
from exactmdp.formats.prism.property_grammar import TEMPORAL, PropertyGrammar
from exactmdp.formats.prism.tokens import END, UnexpectedTokenError, without_comments
from exactmdp.progress import checkpoint
from exactmdp.statespace.syntax import (
    Constant,
    Expression,
    Module,
    Program,
    Property,
    Variable,
    refusal,
    too_deep,
)

_UNSUPPORTED_IN_MODELS = {
    r"^\s*(ctmdp|pomdp|popta|pta|smg|csg|tsg|ma|lts)\b(?!\s*[:=<>&|'])": (
        "{} models are not supported, only dtmc, ctmc and mdp"
    ),
    r"\bend(system|observables|invariant|player)\b": "{} blocks are not supported",
}
_UNSUPPORTED_IN_PROPERTIES = {
    r"\b(quantile)\s*\(": "quantiles are not supported",
    r"\b([AE])\s*\[": "the CTL operator {} is not supported; use P>=1 or P>0",
    r"(\|\|)": "write | for or; conditional properties are not supported",
    r"(<<)": "coalitions and games are not supported",
    r"\b[FGU]\s*\^?\s*(\{)": "reward-bounded paths are not supported",
    r"(\{)[^{}]*\}\s*\]": "filters in braces are not supported; write filter(op, property, states)",
}
_SLIPS = {
    r"([=&|])\1": "{0}{0} should be {0}",
    r"\b(abs|sqrt|exp|ln|sin|cos)\s*\(": "the function {} is meant, which is not supported",
    r"->(?:.*[:&])?\s*\(\s*(\w+)\s*=[^?:]*;": "an update lacks its prime, as in ({}'=...)",
}


def _items(code: str, first_line: int, is_model: bool) -> list[Any]:
    check_nesting(code)
    grammar = (ModelGrammar if is_model else PropertyGrammar)(code, first_line)
    items = []
    try:
        while grammar.token != END:
            checkpoint()
            if is_model or not grammar.accept(";"):
                items.append(grammar.item())
    except RecursionError:
        raise too_deep(grammar.line) from None
    except UnexpectedTokenError as error:
        raise _explained(error, code, first_line, is_model) from None
    return items


def _explained(
    error: UnexpectedTokenError, code: str, first_line: int, is_model: bool
) -> ExactMDPError:
    bare = re.sub(r'"[^"\n]*"', '""', code)
    for pattern, problem in (
        _UNSUPPORTED_IN_MODELS if is_model else _UNSUPPORTED_IN_PROPERTIES
    ).items():
        if match := re.search(pattern, bare, re.MULTILINE):
            return refusal(
                first_line + bare.count("\n", 0, match.start(1)), problem.format(match[1])
            )
    if not is_model and error.token in TEMPORAL:
        return refusal(error.line, f"{error.token} is out of place; LTL formulas are not supported")
    advice = f"expected {error.wanted}" if error.wanted else "look for a missing ; or bracket"
    if error.token == END:
        return refusal(error.line, f"the text ends too early; {advice}")
    line = bare.split("\n")[error.line - first_line][:1000]
    for pattern, slip in _SLIPS.items():
        if match := re.search(pattern, line):
            advice += f", unless {slip.format(match[1])}"
    after = f" after {quoted(error.previous)}" if error.previous else ""
    return refusal(error.line, f"unexpected {quoted(error.token)}{after}; {advice}")


def _program(items: Any) -> Program:
    program = Program()

    def define(table: dict[str, Any], name: str, item: Any, line: int) -> None:
        if name in table:
            raise refusal(line, f"{name} is defined twice")
        table[name] = item

    for item in items:
        match item:
            case ModelType() if program.type is None:
                program.type = item.name
            case Expression() if program.initial is None:
                program.initial = item
            case ModelType() | Expression():
                raise refusal(item.line, "a model has one type and at most one init block")
            case Constant():
                define(program.constants, item.name, item, item.line)
            case Variable():
                program.globals.append(item)
            case Module():
                define(program.modules, item.name, item, item.line)
            case RewardBlock(name, rewards, line):
                define(program.rewards, name or str(len(program.rewards) + 1), rewards, line)
            case Property():
                if item.name is not None and any(p.name == item.name for p in program.properties):
                    raise refusal(item.expression.line, f"two properties are named {item.name}")
                program.properties.append(item)
            case Named(section, name, expression):
                define(getattr(program, section), name, expression, expression.line)
    return program


def parse_model(text: str) -> Program:
    program = _program(_items(without_comments(text), 1, is_model=True))
    if not program.modules:
        raise ExactMDPError("the file has no module")
    return program


def parse_properties(text: str) -> Program:
    """Properties end with a semicolon, or with a line on which all brackets are closed."""
    statements: list[tuple[int, str]] = []
    pending, first = "", 1
    for number, line in enumerate(without_comments(text).split("\n"), 1):
        for piece in re.findall(r'(?:"[^"]*"|[^;])+;?', line):
            continues = (
                statements
                and re.match(r"\s*[-&|=<>+*/?]", piece)
                and not statements[-1][1].endswith(";")
            )
            if not pending and continues:
                first, pending = statements.pop()
            first = first if pending.strip() else number
            pending = f"{pending}\n{piece}" if pending.strip() else piece
            if _is_complete(pending):
                statements.append((first, pending.strip()))
                pending = ""
    if pending.strip():
        statements.append((first, pending.strip()))

    items = []
    for line_number, statement in statements:
        title = re.match(r'"([^"]*)"[ \t]*:', statement)
        body = statement[title.end() if title else 0 :].rstrip(";")
        found = _items(f"{body};", line_number, is_model=False)
        if len(found) > 1:
            raise refusal(line_number, "an operator or a ; is missing between two parts")
        for item in found:
            named = isinstance(item, Expression)
            items.append(
                Property(title[1] if title else None, " ".join(body.split()), item)
                if named
                else item
            )
    program = _program(items)
    if not program.properties:
        raise ExactMDPError("there is no property")
    return program


def _is_complete(statement: str) -> bool:
    bare = re.sub(r'"[^"]*"', "x", statement).strip()
    balanced = sum(map(bare.count, "([{")) <= sum(map(bare.count, ")]}"))
    return bare.endswith(";") or (balanced and bool(re.search(r"[\w)\]]$", bare)))
