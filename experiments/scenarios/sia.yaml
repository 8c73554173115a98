# The mixed cluster of Sia's simulator (Jayaram Subramanya et al., 2023), with its slowdowns and restart times.
pool: [t4:6x4, a100:2x8, rtx:3x8]
gpus-per-node: 8
cpus-per-node: 48
hold: 1
batch: adaptive
estimates: online
lengths: unknown
slowdown: [bert=1.2, cifar10=1.8, deepspeech2=1.2, imagenet=1.2, ncf=1.5, yolov3=1.2]
model-restart: [bert=120s, cifar10=50s, deepspeech2=25s, imagenet=250s, ncf=15s, yolov3=80s]
# As in Pollux's paper, 72% of the jobs are small, 20% medium, 6% large and 2% extra large.
models: [
  cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048,
  cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048,
  cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048, cifar10/2048,
  cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096,
  cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096,
  cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096, cifar10/4096,
  deepspeech2/320, deepspeech2/320, deepspeech2/320, deepspeech2/640, deepspeech2/640,
  bert/384, bert/384, bert/384, bert/384, bert/384,
  yolov3/64, yolov3/64, yolov3/64,
  imagenet/3200]
jobs: 160
arrivals: poisson
gap: 3m
sizes: fixed
requests: [4, 6, 8, 12, 16]
