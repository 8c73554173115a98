"""Plays a Python policy on the held-out jobs."""

import csv
import os
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from numpy.typing import ArrayLike

from allot._process import DEFAULT_TIMEOUT, Process
from allot._protocol import QUESTION, Info, Observation, Protocol

# Allot writes an apostrophe before any text that a spreadsheet would run as a formula.
_FORMULA_ESCAPE = re.compile(r"^'(?=[-=+@\t\r])")

Policy = Callable[[Observation, Info], ArrayLike]
"""Returns the action for an observation and its info, which are those that `AllotEnv` gives."""


@dataclass(frozen=True)
class Comparison:
    """How the policy's score differs from another row's. A change below 0 is better."""

    change: float
    interval: tuple[float, float] | None  # The 95% interval is None if there are too few jobs for one.
    verdict: str


@dataclass(frozen=True)
class Evaluation:
    """The outcome of `evaluate`. To print it shows the table and the verdict of `allot eval`."""

    folder: Path  # The folder has the CSV files and report.html.
    scores: dict[str, float]  # Each row's score by the objective, with the policy first.
    comparisons: dict[str, Comparison]  # The policy against each other row.
    text: str

    def __str__(self) -> str:
        return self.text


def evaluate(
    policy: Policy,
    name: str = "python",
    *,
    out: str | os.PathLike[str] | None = None,
    beside: list[str | os.PathLike[str]] | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    **settings: object,
) -> Evaluation:
    """Play a policy and the heuristics on a scenario's test jobs, and write the files of `allot eval`.

    The policy is called in this thread, and plays one episode after another.

    Args:
        policy: A function of an observation and its info, which returns an action.
        name: The name of the policy's row.
        out: The folder to write to. The default is a new one under results/.
        beside: Further policies to play, each as the flag --policy names it.
        timeout: The seconds for which the program allot may be silent. The policy's own time does not count.
        **settings: Those of `AllotEnv`, and any flag of `allot eval`, such as `against=["fifo", "tuned"]`.
    """
    settings.pop("max_episode_steps", None)  # A test episode is always played to its end.
    if settings.get("against") in ([], ()):
        settings["against"] = "none"  # Without the flag, every heuristic would be played.
    settings.update(name=name, out=out, policy=beside)
    with closing(Process("eval", settings, timeout)) as process:
        protocol = Protocol(process, envs=1)
        while message := process.next_byte():
            if message == QUESTION:
                statuses, observations = protocol.read_frame()
                *_, info = protocol.unpack(statuses)
                process.send(protocol.encode(policy(observations[0], info)))
        text = process.wait()
    return _read_evaluation(Path(protocol.folder), text)


def _read_evaluation(folder: Path, text: str) -> Evaluation:
    summary = _read_table(folder / "summary.csv")
    scores = {row["policy"]: float(row["score"]) for row in summary if row["score"]}
    comparisons = {
        row["against"]: _comparison(row)
        for row in _read_table(folder / "comparisons.csv")
        if row["policy"] == summary[0]["policy"]
    }
    return Evaluation(folder, scores, comparisons, text)


def _comparison(row: dict[str, str]) -> Comparison:
    interval = (float(row["change_low"]), float(row["change_high"])) if row["change_low"] else None
    return Comparison(float(row["change"]), interval, row["verdict"])


def _read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        return [{key: _FORMULA_ESCAPE.sub("", cell) for key, cell in row.items()} for row in rows]
