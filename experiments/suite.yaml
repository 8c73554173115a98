# DL2's and Pollux's workloads, with default training. logs.yaml has the real logs, and docs/results.md the tables.
seeds: [1]
scenarios:
  # Trained on generated jobs, and tested on those that the original DL2 drew.
  dl2-48:
    scenario: dl2
    nodes: 48
    speeds: ${ALLOT_DATA}/dl2/reference/speed_rbf.csv
    test-trace: ${ALLOT_DATA}/dl2/reference/traces/small_*.csv
  dl2-500:
    scenario: dl2
    nodes: 500
    jobs: 200
    gap: 190s
    speeds: ${ALLOT_DATA}/dl2/reference/speed_rbf.csv
    test-trace: ${ALLOT_DATA}/dl2/reference/traces/large_*.csv
  dl2-24:
    scenario: dl2
    nodes: 24
    speeds: ${ALLOT_DATA}/dl2/reference/speed_rbf.csv
    test-trace: ${ALLOT_DATA}/dl2/reference/traces/small_*.csv
  pollux-load1-test5-8:
    scenario: pollux
    speeds: ${ALLOT_DATA}/pollux/traces
    trace: ${ALLOT_DATA}/pollux/workloads/workload-[1-4].csv
    test-trace: ${ALLOT_DATA}/pollux/workloads/workload-[5-8].csv
    vary: {lengths: [known, unknown]}
  pollux-load1-test1-4:
    scenario: pollux
    speeds: ${ALLOT_DATA}/pollux/traces
    trace: ${ALLOT_DATA}/pollux/workloads/workload-[5-8].csv
    test-trace: ${ALLOT_DATA}/pollux/workloads/workload-[1-4].csv
    vary: {lengths: [known, unknown]}
  pollux-load2-test5-8:
    scenario: pollux
    speeds: ${ALLOT_DATA}/pollux/traces
    trace: ${ALLOT_DATA}/pollux/workloads-2.0/workload-[1-4].csv
    test-trace: ${ALLOT_DATA}/pollux/workloads-2.0/workload-[5-8].csv
    vary: {lengths: [known, unknown]}
  pollux-load2-test1-4:
    scenario: pollux
    speeds: ${ALLOT_DATA}/pollux/traces
    trace: ${ALLOT_DATA}/pollux/workloads-2.0/workload-[5-8].csv
    test-trace: ${ALLOT_DATA}/pollux/workloads-2.0/workload-[1-4].csv
    vary: {lengths: [known, unknown]}
