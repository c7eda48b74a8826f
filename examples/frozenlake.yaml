# The slippery 4 x 4 FrozenLake of Gymnasium. Here the goal pays as it is left, one step later.
version: 3
grid:
  map: |
    SFFF
    FHFH
    FFFH
    HFFG
  legend: {F: ., H: 0, G: 1}
  slip: 2/3
