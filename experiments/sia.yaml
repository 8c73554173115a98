# Sia and Pollux in their own settings, with online estimates and unknown lengths. docs/goodput.md describes them.
# Each scenario trains on half of a family's workloads and tests on the other half. Sia's Philly workloads
# have the arrivals of Pollux's, so no policy here is trained on one of those families and tested on the other.
seeds: [1]
against: [sia, sia-informed, pollux, pollux-informed, gavel, tuned]
scenarios:
  philly-test5-8:
    scenario: sia
    speeds: ["${ALLOT_DATA}/pollux/traces", "${ALLOT_DATA}/sia/traces"]
    trace: ${ALLOT_DATA}/sia/workloads/philly/workload-[1-4].csv
    test-trace: ${ALLOT_DATA}/sia/workloads/philly/workload-[5-8].csv
  philly-test1-4:
    scenario: sia
    speeds: ["${ALLOT_DATA}/pollux/traces", "${ALLOT_DATA}/sia/traces"]
    trace: ${ALLOT_DATA}/sia/workloads/philly/workload-[5-8].csv
    test-trace: ${ALLOT_DATA}/sia/workloads/philly/workload-[1-4].csv
  pollux-test5-8:
    scenario: pollux
    batch: adaptive
    estimates: online
    speeds: ${ALLOT_DATA}/pollux/traces
    trace: ${ALLOT_DATA}/pollux/workloads/workload-[1-4].csv
    test-trace: ${ALLOT_DATA}/pollux/workloads/workload-[5-8].csv
  pollux-test1-4:
    scenario: pollux
    batch: adaptive
    estimates: online
    speeds: ${ALLOT_DATA}/pollux/traces
    trace: ${ALLOT_DATA}/pollux/workloads/workload-[5-8].csv
    test-trace: ${ALLOT_DATA}/pollux/workloads/workload-[1-4].csv
  # The training jobs are generated, and none is of deepspeech2. So neither the policy,
  # nor the prior on speeds, nor that on lengths has seen a job of that model.
  philly-unseen-deepspeech2:
    scenario: sia
    speeds: ["${ALLOT_DATA}/pollux/traces", "${ALLOT_DATA}/sia/traces"]
    start: tuned # The general policy has seen the built-in deepspeech2.
    models: [
      cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048,
      cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048,
      cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048,
      cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096,
      cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096,
      cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096,
      bert/384, bert/384, bert/384, bert/384, bert/384,
      yolov3/64, yolov3/64, yolov3/64,
      imagenet/3200]
    test-trace: ${ALLOT_DATA}/sia/workloads/philly/workload-[1-8].csv
  newtrace-test6-10:
    scenario: sia
    speeds: ["${ALLOT_DATA}/pollux/traces", "${ALLOT_DATA}/sia/traces"]
    trace: ${ALLOT_DATA}/sia/workloads/newtrace/workload-[1-5].csv
    test-trace:
      - ${ALLOT_DATA}/sia/workloads/newtrace/workload-[6-9].csv
      - ${ALLOT_DATA}/sia/workloads/newtrace/workload-10.csv
  newtrace-test1-5:
    scenario: sia
    speeds: ["${ALLOT_DATA}/pollux/traces", "${ALLOT_DATA}/sia/traces"]
    trace:
      - ${ALLOT_DATA}/sia/workloads/newtrace/workload-[6-9].csv
      - ${ALLOT_DATA}/sia/workloads/newtrace/workload-10.csv
    test-trace: ${ALLOT_DATA}/sia/workloads/newtrace/workload-[1-5].csv
