# DL2's own kind of agent, on the DL2 rows of the suite.
seeds: [1]
settings:
  scenario: dl2
  speeds: ${ALLOT_DATA}/dl2/reference/speed_rbf.csv
  test-trace: ${ALLOT_DATA}/dl2/reference/traces/small_*.csv
  agent: window
  iterations: 300
scenarios:
  dl2-48: {nodes: 48}
  # DL2's claim. Imitation ends with iteration 150, so the second row shows what reinforcement learning adds.
  dl2-48-from-drf-dl2:
    nodes: 48
    teacher: drf-dl2
    vary: {iterations: [150, 300]}
  dl2-24: {nodes: 24}
  dl2-500:
    nodes: 500
    jobs: 200
    gap: 190s
    test-trace: ${ALLOT_DATA}/dl2/reference/traces/large_*.csv
