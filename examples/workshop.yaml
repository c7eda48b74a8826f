# The repair scenario, with a count of the repairs as a second reward.
rewards: {profit: max, repairs: min}
parameters: {p_e: 1/6, p_c: 2/6}
ranges: {p_e: [1/10, 1/4], p_c: [1/4, 1/2]}
discount: 9/10
start: good
states:
  good:
    wait:   {profit: 5, to: {belt: (1-p_e)*p_c, engine: p_e, good: rest}}
    repair: {profit: -5, repairs: 1, to: good}
  belt:
    wait:   {profit: 3, to: {engine: p_e, belt: rest}}
    repair: {profit: -7, repairs: 1, to: good}
  engine:
    wait:   {to: engine}
    repair: {profit: -10, repairs: 1, to: good}
