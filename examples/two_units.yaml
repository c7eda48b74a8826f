version: 2
description: Two units, each failing at rate lam an hour, and one repairer. The system needs one.
parameters: {lam: 1/100, mu: 1/2}
start: two
states:
  two: {reward_rate: 1, rates: {one: 2*lam}}
  one: {reward_rate: 1, rates: {two: mu, none: lam}}
  none: {rates: {one: mu}}
