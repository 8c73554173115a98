# DL2's sensitivity studies, on its workload and measured speeds.
seeds: [1, 2, 3]
against: [drf, optimus, afs, hesrpt, tuned, optimus-dl2]
settings:
  scenario: dl2
  speeds: ${ALLOT_DATA}/dl2/reference/speed_rbf.csv
  iterations: 200
scenarios:
  speed-error:
    vary-test: {speed-error: [0, 0.1, 0.2, 0.4]}
  length-error:
    vary-test: {length-error: [0, 0.2, 0.4, 0.8]}
  load:
    vary-test: {gap: [32m, 16m, 8m, 4m]}
  cluster-size:
    vary-test: {nodes: [12, 24, 48, 96]}
  unseen-job-types:
    start: tuned # The general policy has seen all eight models.
    models: [resnet-50, vgg-16, resnext-110, cnn-text-classification]
    test:
      models: [inception-bn, seq2seq, dssm, wlm]
