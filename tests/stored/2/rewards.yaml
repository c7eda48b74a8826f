version: 2
name: Care
rewards: {life years: max, cost: min}
start: well
states:
  well:
    treat: {life years: 1, cost: 2000, to: {well: 9/10, ill: 1/10}}
    wait: {life years: 1, to: {well: 1/2, ill: 1/2}}
  ill:
    rest: {life years: 1/2, to: {ill: 3/4, well: {probability: 1/4, cost: 2000}}}
