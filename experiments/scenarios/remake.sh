#!/usr/bin/env bash
# Trains the built-in policies again. Rebuild Allot afterwards to embed them.
set -euo pipefail
cd "$(dirname "$0")"
runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT
for scenario in ps allreduce dl2 pollux; do
	go run ../../cmd/allot train $scenario --device cpu --iterations 1000 --out "$runs/$scenario"
	cp "$runs/$scenario/policy.safetensors" $scenario.safetensors
done
