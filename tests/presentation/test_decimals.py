"""Decimals in tables, with --digits, and in JSON."""

from decimal import Context, Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactmdp as em


def result_of(number):
    return em.solve(em.MarkovChain([[1]], rewards=[number]), em.Discounted(0))


@given(st.fractions().filter(bool), st.integers(-400, 400), st.integers(1, 30))
def test_decimals_of_fractions(number, exponent, digits):
    number *= Fraction(10) ** exponent
    found = result_of(number).values.decimals(digits)[0]
    nearest = Context(digits, "ROUND_HALF_UP").divide(number.numerator, number.denominator)
    assert found == nearest or (
        abs(nearest) == 1 > abs(number) and abs(found) == 1 - Decimal(10) ** -digits
    )
    assert len(found.as_tuple().digits) == digits


@pytest.mark.parametrize(
    ("number", "cells"),
    [
        ("0.999999987", ["999999987/1000000000", "0.999999987"]),
        ("1 - 1e-60", ["~0.999999999999999999"]),
        ("1 + 1e-9", ["1000000001/1000000000", "1.00000"]),
        ("2001670 + 1/3", ["6005011/3", "2001670.33"]),
        ("5/2", ["5/2", "2.5"]),
        ("1/3^90", ["~1.14574e-43"]),
        ("-10^50", ["~-1e+50"]),
        ("1 - exp(-2)", ["1", "-", "exp(-2)", "0.864665"]),
    ],
)
def test_tables(number, cells):
    text = str(result_of(number))
    assert text.splitlines()[4].split()[1:] == cells
    assert ("proved to within one unit" in text) == ("~" in text)


def test_digits_in_every_style():
    result = result_of("1/7000000")
    assert "~1.43e-07" in result.to_text(digits=3) and "1/7" not in result.to_text(digits=3)
    assert r"\approx 1.43 \cdot 10^{-7}" in result.to_latex(digits=3)
    assert "1.43" in result.to_html(digits=3) and "1.43" in result.to_markdown(digits=3)
    assert result.to_json(digits=3)["values"] == {"0": "1.43e-07"}
    assert result.to_json()["values"] == {"0": "1/7000000"}
    assert result_of("0.9996").to_json(digits=3)["values"] == {"0": "0.999"}


@pytest.mark.parametrize(
    ("line", "keys", "expected"),
    [
        ("solve --discount 9/10", ["values", "good"], "21.739130"),
        ("solve --discount 9/10", ["q", "belt", "repair"], "12.565217"),
        ("solve --discount g", ["breakpoints", 0], "0.79759784"),
        ("solve --total", ["values", "good"], "oo"),
        ("evaluate --average --policy uniform", ["gain", "good"], "-1.0439560"),
        ("lp --average", ["value"], "1.7857143"),
        ("sweep --average --grid p_e=1/10", ["values", 0, 0], "2.2727273"),
        ("sensitivity --average", ["derivatives", "p_c", "good"], "-1.2053571"),
        ("info --policy wait,wait,repair", ["stationary", 0, "good"], "0.32142857"),
    ],
)
def test_digits_in_every_command(command, line, keys, expected):
    name, options = line.split(" ", 1)
    found = command(name, "examples/repair.yaml", options, "--digits 8 --json")
    assert found["digits"] == 8
    for key in keys:
        found = found[key]
    assert found == expected
    assert expected in command(
        name, "examples/repair.yaml", options, "--digits 8", *["--q"] * ("q" in keys)
    )


@pytest.mark.parametrize("digits", [0, 2.5, True, 10**6])
def test_a_wrong_number_of_digits(digits):
    with pytest.raises(em.ExactMDPError, match="digits"):
        result_of(1).values.decimals(digits)


def test_formulas_have_no_decimals():
    with pytest.raises(em.ExactMDPError, match="set the parameters"):
        result_of("p").values.decimals(3)
