"""Jack's car rental with exact Poisson laws (Sutton and Barto, example 4.2).

Two sites hold up to 20 cars each. Overnight up to 5 are moved, at 2 each. By day each rental pays
10, and then cars come back. Cars above the limit vanish. Run it to print the proved policy.
"""

from collections import defaultdict
from itertools import product

from sympy import Add, Mul, exp, factorial

import exactmdp as em

REQUESTS, RETURNS = (3, 4), (3, 2)
PRICE, COST_OF_A_MOVE = 10, 2


def poisson(mean, cap):
    """The law of a Poisson count that stops at `cap`, which has the whole tail."""
    below = [exp(-mean) * mean**count / factorial(count) for count in range(cap)]
    return [*below, 1 - Add(*below)]


def site(requests, returns, capacity):
    """For each number of cars in the morning: the law of that in the evening, and the rentals."""
    arrivals = [poisson(returns, capacity - left) for left in range(capacity + 1)]
    for cars in range(capacity + 1):
        rented, evening = poisson(requests, cars), defaultdict(list)
        for count, chance in enumerate(rented):
            for back, share in enumerate(arrivals[cars - count]):
                evening[cars - count + back].append(chance * share)
        mean = Add(*(count * chance for count, chance in enumerate(rented)))
        yield [Add(*evening[count]) for count in range(capacity + 1)], mean


def car_rental(capacity=20, most_moved=5):
    """A state is the cars at each site; an action, the cars moved from the first to the second."""
    first, second = (list(site(*means, capacity)) for means in zip(REQUESTS, RETURNS))
    states = list(product(range(capacity + 1), repeat=2))
    # Left unevaluated, as sympy would take longer to sort these products than exactmdp to solve.
    evenings = {
        (a, b): {(c, d): Mul(first[a][0][c], second[b][0][d], evaluate=False) for c, d in states}
        for a, b in states
    }
    takings = {(a, b): PRICE * (first[a][1] + second[b][1]) for a, b in states}
    transitions, rewards = defaultdict(dict), defaultdict(dict)
    for a, b in states:
        for moved in range(-min(b, most_moved), min(a, most_moved) + 1):
            morning = min(a - moved, capacity), min(b + moved, capacity)
            transitions[a, b][moved] = evenings[morning]
            rewards[a, b][moved] = takings[morning] - COST_OF_A_MOVE * abs(moved)
    return em.MDP(transitions, rewards)


if __name__ == "__main__":
    best = em.solve(car_rental(), em.Discounted("9/10"))
    print("Cars to move, with 20 to 0 at the first site down, and 0 to 20 at the second across:")
    for a in reversed(range(21)):
        print("".join(f"{best.policy[a, b]:3}" for b in range(21)))
    values = best.values.decimals(13)
    print(f"V(0, 0) = {values[0, 0]}, V(20, 20) = {values[20, 20]}")
