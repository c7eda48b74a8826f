"""A grid with two squares that jump (Sutton and Barto, example 3.5). Run it to print the grid."""

import exactmdp as em

SIDE = 5
MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
JUMPS = {(0, 1): ((4, 1), 1, 10), (0, 3): ((2, 3), 1, 5)}


def outcomes(cell, move):
    ahead = cell[0] + MOVES[move][0], cell[1] + MOVES[move][1]
    is_inside = 0 <= min(ahead) <= max(ahead) < SIDE
    return [JUMPS.get(cell, (ahead, 1, 0) if is_inside else (cell, 1, -1))]


model = em.MDP.from_function((0, 0), lambda cell: MOVES, outcomes)

if __name__ == "__main__":
    print(em.solve(model, em.Discounted("9/10")).grid())
