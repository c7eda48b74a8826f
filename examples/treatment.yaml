# A treatment that lowers the chance of falling ill, at a price.
parameters: {p: 1/10}
rewards: {qaly: max, cost: min}
start: well
states:
  well:
    treat: {qaly: 1, cost: 2000, to: {well: 1-p, ill: p}}
    wait: {qaly: 1, to: {well: 1/2, ill: 1/2}}
  ill:
    rest: {qaly: 1/2, cost: 500, to: {ill: 3/4, well: 1/4}}
