# The cluster of Pollux's simulator (Qiao et al., 2021).
nodes: 16
gpus-per-node: 4
cpus-per-node: 48
hold: 1
models: [bert/128, deepspeech2/64, gpt2/256, inception3/128, resnet50/64, resnet50/256, vgg16/128, vgg16/256]
jobs: 160
arrivals: poisson
gap: 3m
sizes: heavy
typical: 10m
requests: [1, 4, 6, 8, 12, 16]
