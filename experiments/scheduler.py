"""An elastic scheduler for `allot eval --policy "exec:python3 scheduler.py"`."""

import json
import sys
from typing import Any


def decide(snapshot: dict[str, Any]) -> list[dict[str, Any]]:
    """Serve short jobs first, each at its fastest shape within half of what is free."""
    free = {r: sum(node[r] for node in snapshot["nodes"]) for r in ("gpus", "cpus")}
    answer = []
    for job in sorted(snapshot["jobs"], key=lambda job: job["remaining_s"]):
        fitting = [p for p in job["options"]["frontier"] if all(p[r] <= free[r] for r in free)]
        if not fitting:
            continue
        modest = [p for p in fitting if all(2 * p[r] <= free[r] for r in free)]
        point = modest[-1] if modest else fitting[0]
        free = {r: free[r] - point[r] for r in free}
        answer.append({"id": job["id"], "workers": point["workers"], "ps": point["ps"]})
    return answer


for line in sys.stdin:
    print(json.dumps({"jobs": decide(json.loads(line))}), flush=True)
