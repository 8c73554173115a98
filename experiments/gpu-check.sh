#!/usr/bin/env bash
# Runs every GPU check and timing from prebuilt binaries, into one folder.
#
#   experiments/gpu-check.sh build BIN     on any machine with Go
#   experiments/gpu-check.sh run BIN OUT   on the machine with the GPU
#
# Each part has a time limit, and together they stay under five minutes.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
bin=$(realpath -m "${2:?name the folder of the binaries}")

if [ "$1" = build ]; then
	cd "$here/.." && export CGO_ENABLED=0 GOOS=linux
	go build -o "$bin/allot" ./cmd/allot && go test -c -o "$bin/cuda.test" ./internal/nn/cuda
	exit
fi

mkdir "${3:?name a new folder for the results}" && cd "$3" || exit
failed=0
part() { # NAME SECONDS COMMAND...
	command -v "$3" >/dev/null || { echo "$1: not run, since $3 is not installed" && return; }
	timeout "$2" "${@:3}" >"$1.log" 2>&1 && echo "$1: done" || { echo "$1: FAILED; see $1.log" && failed=1; }
}
part train 25 "$bin/allot" train dl2 --device cuda --width 512 --depth 3 --iterations 5 --out bid
part train-window 20 "$bin/allot" train dl2 --device cuda --agent window --jobs 10 --imitate 2 --iterations 4 --out window
part agreement 15 "$bin/cuda.test" -test.v -test.run TestGPU
part sanitizer 40 compute-sanitizer --error-exitcode 1 "$bin/cuda.test" -test.run TestGPU
part networks 50 "$bin/allot" bench --width 64,256 --rows 4096,262144 --time 100ms --out networks
part end-to-end 45 "$bin/allot" bench --width 32,128,512 --depth 3 --rows 64 --time 300ms --out end-to-end
part pytorch 100 python3 "$here/peers/pytorch.py" --device cuda
exit $failed
