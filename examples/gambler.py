"""A gambler who wins a stake with probability p (Sutton and Barto, example 4.3, with a goal of 20).

Run it to see that bold play is best below p = 1/2, and timid play above.
"""

import exactmdp as em

GOAL = 20


def stakes(purse):
    return range(1, min(purse, GOAL - purse) + 1)


def outcomes(purse, stake):
    return [(purse + stake, "p", int(purse + stake == GOAL)), (purse - stake, "1 - p", 0)]


model = em.MDP.from_function(GOAL // 2, stakes, outcomes)

if __name__ == "__main__":
    print(em.solve(model, em.Total()))
