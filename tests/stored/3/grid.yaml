version: 3
# The 4 x 3 world; r is the reward of a step.
# S. Russell and P. Norvig, Artificial Intelligence: A Modern Approach, chapter 17.
parameters: {r: -1/25}
assume: [-3 < r < 0]
grid:
  map: |
    .  .  .  +1
    .  #  .  -1
    S  .  .  .
  slip: 1/5
  step_reward: r
  coordinates: xy
