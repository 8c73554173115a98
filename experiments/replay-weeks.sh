#!/usr/bin/env bash
# Replays one Philly cluster week by week under allot train --follow. Each week is
# played, before any pass has seen it, by the policy published so far and by the one
# frozen after the first week. Usage: replay-weeks.sh NEW_FOLDER
set -euo pipefail
data=$(realpath "${ALLOT_DATA:?}")
mkdir "$1" && cd "$1" && mkdir weeks inbox
allot trace convert "$data/philly/philly.csv" --where cluster=6c71a0 |
	awk -F, 'NR == 1 { header = $0; next }
		NR == 2 { first = $2 }
		{ file = sprintf("weeks/%02d.csv", ($2 - first) / 604800 + 1)
		  if (!(file in seen)) { seen[file]; print header > file }
		  print > file }'

passes=0 weeks=()
for week in weeks/*.csv; do
	if [ -d frozen ]; then
		allot eval --policy live --policy frozen --trace "$week" --split all --against none --out "played/${week:6:2}" >/dev/null
		weeks+=("played/${week:6:2}/summary.csv")
	fi
	cp "$week" inbox/
	allot train allreduce --speeds "$data/elasticflow/throughputs_A100" --nodes 4 --lengths known \
		--follow inbox --settle 0s --passes $((passes += 1)) --iterations 16 --out live >&2
	if [ ! -d frozen ] && [ -f live/policy.safetensors ]; then
		mkdir frozen && cp live/policy.safetensors frozen/
	fi
done

echo "week,jobs,followed_jct_s,frozen_jct_s"
awk -F, '$1 == "live" { followed = $5 }
	$1 == "frozen" { printf "%s,%d,%.0f,%.0f\n", substr(FILENAME, 8, 2), $3, followed, $5; n += $3; a += $3 * followed; b += $3 * $5 }
	END { printf "all,%d,%.0f,%.0f\n", n, a / n, b / n }' "${weeks[@]}"
