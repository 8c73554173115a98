seeds: [1, 2]
against: [afs]
settings:
  iterations: 2
scenarios:
  Tiny:
    scenario: ps
    jobs: 4
    vary:
      nodes: [1, 2]
    vary-test:
      speed-error: [0, 0.3]
