#!/usr/bin/env bash
# Runs the checks and the measurements that need a GPU, from prebuilt binaries, into a new folder.
#
#   experiments/gpu-check.sh build BIN       on any machine with Go
#   experiments/gpu-check.sh run BIN OUT     checks every kernel, and times networks beside PyTorch
#   experiments/gpu-check.sh learn BIN OUT   trains wide networks on the public logs in ALLOT_DATA
#
# Each part has a time limit. The limits of `run` sum to under eight minutes, and those of `learn` to two and a half hours.
set -uo pipefail
here=$(cd "$(dirname "$0")" && pwd)
bin=$(realpath -m "${2:?name build, run or learn, and then the folder of the binaries}")
failed=0

# part runs a command into a log. A failure does not stop the later parts.
part() { # NAME SECONDS COMMAND...
	if timeout --kill-after 5 "$2" "${@:3}" >"$1.log" 2>&1; then
		echo "$1: done"
	else
		echo "$1: FAILED; see $1.log"
		failed=1
		return 1
	fi
}

# start moves into the folder of the results, and stops unless a GPU opens. Otherwise
# the tests would skip and `allot bench` would time only the CPU, both without an error.
start() { # OUT
	mkdir "${1:?name a new folder for the results}" && cd "$1" || exit
	export ALLOT_CUDA_LIBRARY=${ALLOT_CUDA_LIBRARY:-libcuda.so.1}
	part open 10 "$bin/cuda.test" -test.v -test.run '^TestGPUOpens$' || exit
}

build() {
	cd "$here/.." && export CGO_ENABLED=0 GOOS=linux
	go build -o "$bin/allot" ./cmd/allot && go test -c -o "$bin/cuda.test" ./internal/nn/cuda || exit
}

run() {
	part agreement 60 "$bin/cuda.test" -test.v -test.run '^TestGPU$'
	if command -v compute-sanitizer >/dev/null; then
		part sanitizer 100 compute-sanitizer --error-exitcode 1 "$bin/cuda.test" -test.run '^TestGPU$/ampere'
	else
		echo "sanitizer: not run, since compute-sanitizer is not installed"
	fi
	part train 25 "$bin/allot" train dl2 --device cuda --width 512 --depth 3 --iterations 5 --out bid
	part train-window 20 "$bin/allot" train dl2 --device cuda --agent window --jobs 10 --imitate 2 --iterations 4 \
		--out window
	part networks 45 "$bin/allot" bench --width 64,256 --rows 4096,262144 --time 100ms --out networks
	part end-to-end 40 "$bin/allot" bench --width 32,128,512 --depth 3 --rows 64 --time 300ms --out end-to-end
	part pytorch 150 python3 "$here/peers/pytorch.py" --device cuda
}

learn() {
	local general=("$bin/allot" train --also "$here/general.yaml" --max-wait 0 --restarts-per-day 0 --start tuned)

	# Both devices make the same iterations of the gradient learner. The time excludes the fitting of heuristics.
	for name in {cuda,cpu}-{256,512,1024}; do
		part "gradient-$name" 600 "${general[@]}" --learner gradient --value-episodes 64 --iterations 2 \
			--width "${name#*-}" --device "${name%-*}" --out "gradient-$name" &&
			tail -n 1 "gradient-$name/metrics.csv" | awk -F, '{ print "  " $1 " iterations took " $2 " s" }'
	done

	# Both widths learn by the recipe of scenarios/remake.sh, and then play the test parts of the logs in logs.yaml.
	general+=(--value-episodes 64 --value-iterations 16 --pairs 48 --noise 0.045 --step-size 0.012
		--step-half-life 150 --averaging 0.04 --signal-cap 2 --iterations 400)
	part wide 3600 "${general[@]}" --width 256 --device cuda --out wide || return
	part narrow 1200 "${general[@]}" --width 32 --device cpu --out narrow || return
	sed 's/^seeds:.*/seeds: []/; s/^policies:.*/policies: [wide, narrow]\nagainst: [tuned]/' "$here/logs.yaml" >widths.yaml
	part widths 590 "$bin/allot" sweep widths.yaml --out widths
}

case $1 in
build) build ;;
run) start "${3:-}" && run ;;
learn)
	ALLOT_DATA=$(realpath "${ALLOT_DATA:?set it to the folder of the public logs}")
	start "${3:-}" && learn
	;;
*) echo "name build, run or learn, not $1" >&2 && exit 2 ;;
esac
exit $failed
