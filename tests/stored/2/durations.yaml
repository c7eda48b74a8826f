version: 2
states:
  up:
    run: {reward: 5, to: {up: 1/2, down: 1/2}}
  down:
    fix: {duration: 2, reward: -5, to: up}
