version: 2
start: up
rewards:
  profit: max
  cost: min
states:
  up:
    run: {profit_rate: 10, rates: {down: 1}}
  down:
    slow: {cost_rate: 2, rates: {up: 2}}
    fast: {profit_rate: -4, cost_rate: 2, profit: -1, rates: {up: 9}}
