# The secretary problem: candidate t + 1 of n is the best so far, or is not. Solve with --horizon n.
step: t
parameters: {n: 10}
start: best
terminal: [hired]
states:
  best:
    hire: {reward: (t+1)/n, to: hired}
    pass: {to: {best: 1/(t+2), other: rest}}
  other:
    pass: {to: {best: 1/(t+2), other: rest}}
