# Monotherapy against two years of combination therapy for HIV.
# Figures from Briggs, Claxton and Sculpher, Decision Modelling for Health Economic Evaluation, ch. 2.
rewards: {life: max, cost: min}
parameters: {rr: 0.509, azt: 2278, lam: 2086.5}   # the relative risk, and the prices of the drugs
ranges: {rr: [0.365, 0.710], lam: [1500, 2500]}
policies:
  mono: mono
  combination: [both, both, mono, ...]
start: A
terminal: [dead]
states:
  A:
    mono: {life: 1, cost: 2756 + azt, to: {B: 350/1734, C: 116/1734, dead: 17/1734, A: rest}}
    both: {life: 1, cost: 2756 + azt + lam, to: {B: rr*350/1734, C: rr*116/1734, dead: rr*17/1734, A: rest}}
  B:
    mono: {life: 1, cost: 3052 + azt, to: {C: 512/1258, dead: 15/1258, B: rest}}
    both: {life: 1, cost: 3052 + azt + lam, to: {C: rr*512/1258, dead: rr*15/1258, B: rest}}
  C:
    mono: {life: 1, cost: 9007 + azt, to: {dead: 437/1749, C: rest}}
    both: {life: 1, cost: 9007 + azt + lam, to: {dead: rr*437/1749, C: rest}}
