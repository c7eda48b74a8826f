"""PRISM text to a `Program`, or to a refusal that names what is not supported."""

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
    Line,
    Module,
    Program,
    Property,
    Unreadable,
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
    r"(<<)": "coalitions and games are not supported",
}
_SLIPS = {
    r"([=&|])\1": "{0}{0} should be {0}",
    r"\b(abs|sqrt|exp|ln|sin|cos)\s*\(": "the function {} is meant, which is not supported",
    r"->(?:.*[:&])?\s*\(\s*(\w+)\s*=[^?:]*;": "an update lacks its prime, as in ({}'=...)",
}


def _explained(error: UnexpectedTokenError, code: str, part: str, is_model: bool) -> ExactMDPError:
    """`part` is where to look for what is not supported."""
    bare, patterns = (re.sub(r'"[^"\n]*"', '""', text) for text in (code, part))
    for pattern, problem in (
        _UNSUPPORTED_IN_MODELS if is_model else _UNSUPPORTED_IN_PROPERTIES
    ).items():
        if match := re.search(pattern, patterns, re.MULTILINE):
            line = 1 + bare.count("\n", 0, match.start(1)) if is_model else error.line
            return refusal(line, problem.format(match[1]))
    if not is_model and error.token in TEMPORAL:
        return refusal(
            error.line, f"{error.token} is out of place; in LTL, put brackets around each part"
        )
    advice = f"expected {error.wanted}" if error.wanted else "look for a missing ; or bracket"
    if error.token == END:
        return refusal(error.line, f"the text ends too early; {advice}")
    for pattern, slip in _SLIPS.items():
        if match := re.search(pattern, bare.split("\n")[error.line - 1][:1000]):
            advice += f", unless {slip.format(match[1])}"
    after = f" after {quoted(error.previous)}" if error.previous else ""
    return refusal(error.line, f"unexpected {quoted(error.token)}{after}; {advice}")


def _program(items: Any) -> Program:
    program = Program()

    def define(table: dict[str, Any], name: str, item: Any, line: Line) -> None:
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
    check_nesting(code := without_comments(text))
    grammar, items = ModelGrammar(code), []
    try:
        while grammar.token != END:
            checkpoint()
            items.append(grammar.item())
    except RecursionError:
        raise too_deep(grammar.line) from None
    except UnexpectedTokenError as error:
        raise _explained(error, code, code, True) from None
    if not (program := _program(items)).modules:
        raise ExactMDPError("the file has no module")
    return program


def parse_properties(text: str) -> Program:
    """A property ends where it cannot go on, with or without a semicolon."""
    check_nesting(code := without_comments(text))
    grammar, items = PropertyGrammar(code), list[Any]()
    while grammar.token != END:
        checkpoint()
        if grammar.accept(";"):
            continue
        title, first, line = grammar.title(), grammar.place, grammar.line
        try:
            item = grammar.item()
        except (UnexpectedTokenError, ExactMDPError, RecursionError) as error:
            grammar.skip_statement(first)
            if isinstance(error, UnexpectedTokenError):
                item = Unreadable(line, _explained(error, code, grammar.text_since(first), False))
            else:
                item = Unreadable(
                    line, error if isinstance(error, ExactMDPError) else too_deep(line)
                )
        is_property = isinstance(item, Expression)
        items.append(Property(title, grammar.text_since(first), item) if is_property else item)  # type: ignore[arg-type]
    if not (program := _program(items)).properties:
        raise ExactMDPError("there is no property")
    return program
