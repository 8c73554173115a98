"""Time `allot trace stats` beside pandas, which reads only the columns that it needs for the same figures.

python reading.py ALLOT FOLDER    makes the inputs in FOLDER, unless it exists, and prints a table
python reading.py FILE            prints pandas' figures for one input, and the seconds and CPU seconds taken

The speed-up compares Allot's whole process with pandas' time without starting Python and importing pandas.
"""

import gzip
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

ROWS = 1_000_000
SMALL_ROWS = 10_000
SHEET_DATES = "%d.%m.%Y %H:%M:%S"
REPEATS = int(os.environ.get("REPEATS", "5"))


def read_allot(path: Path) -> pd.DataFrame:
    """Read the columns of Allot's CSV that the figures need."""
    return pd.read_csv(path, usecols=["submit", "duration", "gpus", "user"])


def read_philly(path: Path) -> pd.DataFrame:
    """Read the columns of Philly's CSV that the figures need."""
    log = pd.read_csv(path, usecols=["timestamp", "duration", "num_gpus"])
    return pd.DataFrame(
        {"submit": seconds(log.timestamp), "duration": log.duration, "gpus": log.num_gpus, "user": None}
    )


def read_sheet(path: Path) -> pd.DataFrame:
    """Read the columns that the figures need of a table that a German spreadsheet has saved."""
    log = pd.read_csv(path, sep=";", decimal=",", usecols=["submit", "duration", "gpus", "user"])
    return log.assign(submit=seconds(log.submit, SHEET_DATES))


def read_sacct(path: Path) -> pd.DataFrame:
    """Read the jobs of an sacct log that ran. Each different Elapsed or AllocTRES is parsed only once."""
    columns = ["User", "Submit", "Start", "End", "Elapsed", "AllocTRES"]
    log = pd.read_csv(path, sep="|", usecols=columns, na_values=["None", "Unknown"])
    log = log[seconds(log.Start).notna() & seconds(log.End).notna()]
    elapsed_codes, elapsed = pd.factorize(log.Elapsed)
    clock = elapsed.str.extract(r"(?:(\d+)-)?(\d+):(\d+):(\d+)").astype(float).fillna(0)
    list_codes, lists = pd.factorize(log.AllocTRES)
    gpus = lists.str.extract(r"gres/gpu=(\d+)", expand=False).astype(float)
    return pd.DataFrame(
        {
            "submit": seconds(log.Submit),
            "duration": (clock.to_numpy() @ [86400, 3600, 60, 1])[elapsed_codes],
            "gpus": gpus.to_numpy()[list_codes],
            "user": log.User,
        }
    )


def seconds(dates: pd.Series, spelling: str = "ISO8601") -> pd.Series:
    """Return dates as Unix times."""
    return (pd.to_datetime(dates, format=spelling) - pd.Timestamp(0)).dt.total_seconds()


def figures(path: Path) -> list[str]:
    """Return the figures of a log, in the words of `allot trace stats`."""
    readers = {"allot": read_allot, "philly": read_philly, "sacct": read_sacct, "sheet": read_sheet}
    jobs = readers[path.name.split("-")[0]](path)
    jobs = jobs[(jobs.duration > 0) & (jobs.gpus > 0)]
    span = jobs.submit.max() - jobs.submit.min()
    gpu_seconds = (jobs.gpus * jobs.duration).sum()
    quantiles = np.quantile(jobs.duration, [0, 0.1, 0.5, 0.9, 0.99, 1], method="inverted_cdf")
    return [
        f"jobs {len(jobs)}",
        f"span {span:.0f} s ({span / 86400:.1f} days)",
        f"GPU-hours {gpu_seconds / 3600:.1f}",
        f"load {gpu_seconds / span:.1f} GPUs busy on average",
        "duration (s) min {:.0f}, p10 {:.0f}, median {:.0f}, p90 {:.0f}, p99 {:.0f}, max {:.0f}".format(
            *quantiles
        ),
        f"multi-GPU jobs {(jobs.gpus > 1).sum()}, the largest with {jobs.gpus.max():.0f}",
        f"users {jobs.user.nunique()}",
    ]


def draw_log(rows: int) -> pd.DataFrame:
    """Draw the log of a campus's cluster, with sacct's columns and then two of Philly's."""
    rng = np.random.default_rng(1)
    submit = np.datetime64("2023-01-01T00:00:00") + rng.exponential(60, rows).cumsum().astype(int)
    start = submit + (rng.exponential(600, rows) * (rng.random(rows) < 0.3)).astype(int)
    length = pd.Series(rng.lognormal(7.4, 2, rows).clip(1, 3 * 86400).astype(int))
    gpus = pd.Series(rng.choice([1, 2, 4, 8, 16], rows, p=[0.85, 0.05, 0.04, 0.05, 0.01]))
    account = pd.Series(rng.choice(["nlp", "vision", "robotics", "bio", "physics"], rows))
    gpu_type = pd.Series(rng.choice(["a100", "v100"], rows))
    notebook = rng.random(rows) < 0.3
    elapsed = [
        (f"{s // 86400}-" if s >= 86400 else "") + f"{s // 3600 % 24:02}:{s // 60 % 60:02}:{s % 60:02}"
        for s in length
    ]
    resources = [
        f"billing={8 * n},cpu={8 * n},gres/gpu:{kind}={n},gres/gpu={n},mem={64 * n}G,node={(n + 7) // 8}"
        for n, kind in zip(gpus, gpu_type, strict=True)
    ]
    log = pd.DataFrame(
        {
            "JobID": 100_000 + np.arange(rows),
            "User": account + rng.integers(8, size=rows).astype(str),
            "Account": account,
            "Partition": gpu_type.mask(notebook, "interactive"),
            "QOS": np.where(notebook, "interactive", "normal"),
            "JobName": np.where(notebook, "jupyter", "train"),
            "Submit": submit.astype(str),
            "Start": start.astype(str),
            "End": (start + length.to_numpy()).astype(str),
            "Elapsed": elapsed,
            "Timelimit": np.where(length > 4 * 3600, "3-00:00:00", "04:00:00"),
            "State": rng.choice(["COMPLETED", "FAILED", "CANCELLED by 1001"], rows, p=[0.7, 0.2, 0.1]),
            "AllocTRES": resources,
            "num_gpus": gpus,
            "duration": length.astype(float),
        }
    )
    never_started = rng.random(rows) < 0.02
    log.loc[never_started, ["Start", "Elapsed", "State", "AllocTRES"]] = ["None", "00:00:00", "CANCELLED", ""]
    return log


def write_sheet(log: pd.DataFrame, path: Path) -> None:
    """Write a log as a German spreadsheet saves it, with ids in no order and with many names of jobs."""
    rng = np.random.default_rng(3)
    sheet = pd.DataFrame(
        {
            "job_id": [f"job-{number:x}" for number in rng.permutation(len(log))],
            "job_name": log.JobName + rng.integers(len(log) // 3, size=len(log)).astype(str),
            "user": log.User,
            "submit": pd.to_datetime(log.Submit),
            "duration": log.duration + rng.integers(100, size=len(log)) / 100,
            "gpus": log.num_gpus,
        }
    )
    sheet.round({"duration": 2}).to_csv(
        path, index=False, sep=";", decimal=",", date_format=SHEET_DATES, lineterminator="\r\n"
    )


def make_inputs(allot: str, folder: Path) -> None:
    """Write each kind of log as it is, with its rows shuffled, gzipped, and cut short."""
    folder.mkdir(parents=True)
    generate = ["trace", "generate", "allreduce", "--jobs", str(ROWS), "--gap", "60"]
    subprocess.run([allot, *generate, "--out", folder / "allot-sorted.csv"], check=True)
    log = draw_log(ROWS)
    log.drop(columns=["num_gpus", "duration"]).to_csv(folder / "sacct-sorted.csv", sep="|", index=False)
    log = log.assign(timestamp=log.Submit.str.replace("T", " "), gpu_time=log.duration * log.num_gpus)
    philly = log[["timestamp", "duration", "num_gpus", "gpu_time"]].assign(cluster=log.Account)
    philly.to_csv(folder / "philly-sorted.csv", index=False)
    write_sheet(log, folder / "sheet-sorted.csv")
    for kind in ("allot", "philly", "sacct", "sheet"):
        text = (folder / f"{kind}-sorted.csv").read_bytes()
        header, *rows = text.splitlines(keepends=True)
        (folder / f"{kind}-sorted.csv.gz").write_bytes(gzip.compress(text, compresslevel=6))
        (folder / f"{kind}-small.csv").write_bytes(header + b"".join(rows[:SMALL_ROWS]))
        order = np.random.default_rng(2).permutation(len(rows))
        (folder / f"{kind}-shuffled.csv").write_bytes(header + b"".join(rows[i] for i in order))


class Run(NamedTuple):
    """What one process took and printed."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    lines: list[str]


def run(command: list[str]) -> Run:
    """Run a command to its end."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        lines = [" ".join(line.split()) for line in process.stdout]
        _, _, usage = os.wait4(process.pid, 0)
    return Run(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, lines)


def compare(allot: str, path: Path) -> dict[str, object]:
    """Return the best times of both programs on one input, after checking that their figures agree."""
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append(run([allot, "trace", "stats", str(path)]))
        theirs.append(run([sys.executable, __file__, str(path)]))
    if differing := set(theirs[0].lines[:-1]) - set(ours[0].lines):
        sys.exit(f"{path}: only pandas gives {differing}")
    without_import, cpu_without_import = np.loadtxt([r.lines[-1] for r in theirs], ndmin=2).min(axis=0)
    return {
        "input": path.name,
        "allot s": min(ours).seconds,
        "CPU s": min(ours).cpu_seconds,
        "MB": round(min(ours).megabytes),
        "pandas s": min(theirs).seconds,
        "without import": without_import,
        "its CPU s": cpu_without_import,
        "pandas MB": round(min(theirs).megabytes),
        "speed-up": round(without_import / min(ours).seconds, 1),
    }


if __name__ == "__main__":
    if len(sys.argv) == 2:
        began, cpu_began = time.perf_counter(), time.process_time()
        print(*figures(Path(sys.argv[1])), sep="\n")
        print(time.perf_counter() - began, time.process_time() - cpu_began)
    else:
        program, inputs = sys.argv[1], Path(sys.argv[2])
        if not inputs.exists():
            # A child's peak memory starts from its parent's, so this process must stay small.
            with ProcessPoolExecutor(1) as child:
                child.submit(make_inputs, program, inputs).result()
        table = pd.DataFrame(compare(program, path) for path in sorted(inputs.glob("*.csv*")))
        print(table.round(3).to_string(index=False))
