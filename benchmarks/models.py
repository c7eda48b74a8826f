"""Seeded models, as tables from state to action to (reward, {next state: probability})."""

import random
from collections import Counter
from fractions import Fraction

import exactmdp as em


def build(table, **options):
    return em.MDP(
        {s: {a: row for a, (_, row) in own.items()} for s, own in table.items()},
        {s: {a: reward for a, (reward, _) in own.items()} for s, own in table.items()},
        **options,
    )


def random_mdp(size, seed=0, actions=4, successors=4):
    """Probabilities are weights from 1 to 9 over their sum; rewards run from 0 to 9."""
    source = random.Random(seed)

    def action():
        weights = {t: source.randint(1, 9) for t in source.sample(range(size), successors)}
        total = sum(weights.values())
        return source.randint(0, 9), {t: Fraction(w, total) for t, w in weights.items()}

    return {state: {a: action() for a in range(actions)} for state in range(size)}


def _merged(pairs):
    row = Counter()
    for target, probability in pairs:
        row[target] += probability
    return dict(row)


def gridworld(side):
    """A move slips to either side with probability 1/10. The far corner pays 1 and restarts."""
    moves = [(0, 1), (1, 0), (0, -1), (-1, 0)]
    odds = [(0, Fraction(4, 5)), (1, Fraction(1, 10)), (3, Fraction(1, 10))]

    def step(state, move):
        x, y = (min(max(c + d, 0), side - 1) for c, d in zip(divmod(state, side), moves[move % 4]))
        return x * side + y

    table = {
        s: {a: (0, _merged((step(s, a + turn), p) for turn, p in odds)) for a in range(4)}
        for s in range(side * side - 1)
    }
    return table | {side * side - 1: {0: (1, {0: 1})}}


def inventory(levels):
    """Order up to 20 units, in fives; demand is uniform from 0 to 9."""

    def action(stock, order):
        held = stock + order
        sold = Fraction(sum(min(held, demand) for demand in range(10)), 10)
        reward = 8 * sold - 2 * order - 4 * (order > 0) - Fraction(held, 20)
        return reward, _merged((max(held - d, 0), Fraction(1, 10)) for d in range(10))

    return {s: {a: action(s, a) for a in range(0, 21, 5) if s + a < levels} for s in range(levels)}


def queue(size):
    """Arrivals with probability 3/10; three speeds of service, the faster the dearer."""

    def action(length, speed):
        up, down = Fraction(3, 10), Fraction(2 * speed, 10)
        pairs = [
            (min(length + 1, size - 1), up),
            (max(length - 1, 0), down),
            (length, 1 - up - down),
        ]
        return -length - Fraction(speed * speed, 2), _merged(pairs)

    return {s: {speed: action(s, speed) for speed in (1, 2, 3)} for s in range(size)}


def with_parameters(table, count):
    """The first `count` states each get a parameter, which splits their rows' first two entries."""
    for state in range(count):
        for action, (reward, row) in table[state].items():
            (a, p), (b, q), *_ = row.items()
            table[state][action] = (
                reward,
                row | {a: f"{p + q}*x{state}", b: f"{p + q}*(1-x{state})"},
            )
    return table


def grid_walk(side):
    """PRISM text: a walk in two parameters that ends in one of two opposite corners."""
    return f"""dtmc
    const double p; const double q;
    formula won = x={side - 1} & y={side - 1};
    module walk
      x : [0..{side - 1}] init {side // 2}; y : [0..{side - 1}] init {side // 2};
      [] !won & x+y>0 -> p/2 : (x'=min(x+1,{side - 1})) + (1-p)/2 : (x'=max(x-1,0))
                       + q/2 : (y'=min(y+1,{side - 1})) + (1-q)/2 : (y'=max(y-1,0));
      [] won | x+y=0 -> true;
    endmodule
    label "won" = won;
    """


COUPONS = """dtmc
const N = 300;
module draws
  x : [0..N]; t : [0..N];
  [] t<N -> (N-x)/N : (x'=x+1) & (t'=t+1) + x/N : (t'=t+1);
  [] t=N -> true;
endmodule
"""


def binary_counter(bits):
    """PRISM text: one long path, through states that have no counter to guess along."""
    names = [f"b{place}" for place in range(bits)]
    carries = [
        f"[] {' & '.join([*names[:place], '!' + name])} -> 1/2 : true + 1/2 : "
        + " & ".join(f"({lower}'=!{lower})" for lower in names[: place + 1])
        + ";"
        for place, name in enumerate(names)
    ]
    return f"""dtmc formula full = {" & ".join(names)};
    module counter {" ".join(f"{name} : bool;" for name in names)}
      {" ".join(carries)} [] full -> true;
    endmodule rewards true : 1; endrewards"""
