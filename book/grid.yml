# An example sweep, of 24 runs: qfs sweep book/grid.yml. See reference/sweeps.md.
notebook: select_features
parameters: {dataset: asd_focm, prescreen: 20}
grid:
  objective: [fisher-covariance, joint-information]
  solver: [bf-dcqo, cross-entropy]
  k: [3, 5, 8]
  seed: {from: 0, to: 1}
