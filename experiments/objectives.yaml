# Policies trained for JCT and for another objective, each tested on that objective.
seeds: [1]
settings:
  scenario: pollux
  speeds: ${ALLOT_DATA}/pollux/traces
  trace: ${ALLOT_DATA}/pollux/workloads/workload-[1-4].csv
  test-trace: ${ALLOT_DATA}/pollux/workloads/workload-[5-8].csv
  iterations: 500
scenarios:
  slowdown:
    vary: {objective: [slowdown, jct]}
    test: {objective: slowdown}
  gpu-price:
    vary: {gpu-price: [600, 0]}
    test: {gpu-price: 600}
