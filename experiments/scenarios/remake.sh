#!/usr/bin/env bash
# Trains the general policy again, on the public data in ALLOT_DATA. Rebuild Allot afterwards to embed it.
set -euo pipefail
cd "$(dirname "$0")"
run=$(mktemp -d)
trap 'rm -rf "$run"' EXIT
go run ../../cmd/allot train --also ../general.yaml --start tuned --device cpu --out "$run/general" \
	--value-episodes 48 --value-iterations 12 --pairs 32 --step-size 0.015 --averaging 0.05 --iterations 300
cp "$run/general/policy.safetensors" general.safetensors
