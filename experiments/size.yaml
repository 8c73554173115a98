# Whether a larger network schedules better, and whether a policy carries over to a larger cluster.
seeds: [1]
against: [afs, tuned]
settings:
  scenario: pollux
  iterations: 500
  start: tuned # The general policy has only one width.
scenarios:
  network:
    speeds: ${ALLOT_DATA}/pollux/traces
    trace: ${ALLOT_DATA}/pollux/workloads/workload-[1-4].csv
    test-trace: ${ALLOT_DATA}/pollux/workloads/workload-[5-8].csv
    vary: {width: [8, 32, 128]}
  ten-times:
    test: {nodes: 160, jobs: 1600, gap: 18s}
