"""An elastic scheduler for `allot eval --policy "exec:python3 scheduler.py"`."""

import json
import sys
from typing import Any

RESOURCES = ("gpus", "cpus")

Object = dict[str, Any]


def fits(point: Object, free: dict[str, int], share: float) -> bool:
    """Report whether a point of a job's frontier needs at most a share of each free resource."""
    return all(point[resource] <= share * free[resource] for resource in RESOURCES)


def choose(frontier: list[Object], free: dict[str, int]) -> Object | None:
    """Return the fastest point within half of what is free, or else the smallest point that fits."""
    for point in reversed(frontier):
        if fits(point, free, share=0.5):
            return point
    for point in frontier:
        if fits(point, free, share=1):
            return point
    return None


def decide(snapshot: Object) -> list[Object]:
    """Serve jobs in order of remaining time."""
    free = {resource: sum(node[resource] for node in snapshot["nodes"]) for resource in RESOURCES}
    answer = []
    for job in sorted(snapshot["jobs"], key=lambda job: job["remaining_s"]):
        point = choose(job["options"]["frontier"], free)
        if point is None:
            continue
        for resource in RESOURCES:
            free[resource] -= point[resource]
        answer.append({"id": job["id"], "workers": point["workers"], "ps": point["ps"]})
    return answer


for line in sys.stdin:
    print(json.dumps({"jobs": decide(json.loads(line))}), flush=True)
