#!/usr/bin/env bash
# Trains the stored run of format version 2 again, from its own scenario. Use this only
# until version 2 is released. The runs of a released version must never be made again.
set -euo pipefail
cd "$(dirname "$0")"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT
go run ../../cmd/allot train version2/unknown/scenario.yaml --device cpu --width 8 --iterations 50 --out "$run/run"
cp "$run"/run/{policy.safetensors,checkpoint.safetensors,metrics.csv,scenario.yaml,training.yaml} version2/unknown
