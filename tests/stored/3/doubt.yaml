version: 3
step: t
parameters: {fee: 2, q: [1/2, 1/4, ...]}
ranges: {fee: [1, 3]}
policies: {early: [treat, wait, ...]}
terminal: [dead]
states:
  well:
    treat: {reward: 10 + t - fee, to: {dead: {between: [1/10, 1/4]}, well: rest}}
    wait:  {reward: 10 + t, to: {dead: q, well: rest}}
