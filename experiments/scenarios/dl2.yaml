# The small setting of DL2's simulator (Peng et al., 2021).
nodes: 48
gpus-per-node: 2
cpus-per-node: 8
slot: 20m
restart: 0s
hold: 1
models: [resnet-50, vgg-16, resnext-110, inception-bn, seq2seq, cnn-text-classification, dssm, wlm]
jobs: 60
arrivals: uniform
gap: 8m
tick: 20m
sizes: fixed
