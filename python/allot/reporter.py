"""Tells allotd of a training job's progress."""

import logging
import os
import threading
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import SupportsFloat

logger = logging.getLogger("allot")

# The last report may delay the end of training by this many seconds.
_CLOSE_SECONDS = 1.0


@dataclass(frozen=True)
class Allocation:
    """What allotd has given the job."""

    workers: int
    ps: int
    gpu_type: str
    batch_size: int  # The batch size to train with from now on, or 0 to keep the present one.


@dataclass(frozen=True)
class _Step:
    """One call of `Reporter.step`."""

    time: float
    steps_done: int
    batch_size: int
    epochs_done: int
    measured: dict[str, SupportsFloat]


class Reporter:
    """Sends a job's progress to allotd from a thread of its own.

        with allot.Reporter(total_steps=10_000, batch_size=256) as reporter:
            for step in range(first_step, 10_000):
                train_one_step()
                reporter.step(step + 1)

    Training never waits for the network, and no failure reaches it: a report that fails is logged to
    the logger "allot", and the next one makes up for it. Without an address, or where the variable
    RANK is not 0, the reporter does nothing. So the same script runs anywhere, and on every rank.

    Args:
        total_steps: The step at which the job will end, or 0 if that is not known.
        batch_size: The samples in one step, on all GPUs together.
        workers: The GPUs that train. The default is the variable WORLD_SIZE. Without that, allotd takes
            the job to have the size that it was given.
        ps: The parameter servers.
        passes: The forward and backward passes whose gradients are added up in one step.
        interval: The seconds between reports.
        address: allotd's HOST:PORT. The default is the variable ALLOT_ADDRESS.
        job: The job's Kubernetes object, as NAMESPACE/NAME. The default is ALLOT_JOB.
        token: The job's token. The default is ALLOT_TOKEN.
        ca_file: The certificate that signed allotd's. The default is ALLOT_CA_FILE.

    Attributes:
        allocation: The answer to the latest report that got one, or None.
    """

    def __init__(
        self,
        total_steps: int = 0,
        *,
        batch_size: int = 0,
        workers: int | None = None,
        ps: int = 0,
        passes: int = 1,
        interval: float = 10.0,
        address: str | None = None,
        job: str | None = None,
        token: str | None = None,
        ca_file: str | None = None,
    ) -> None:
        self.allocation: Allocation | None = None
        self._address = address or os.environ.get("ALLOT_ADDRESS", "")
        self._job = job or os.environ.get("ALLOT_JOB", "")
        self._token = token or os.environ.get("ALLOT_TOKEN", "")
        self._ca_file = ca_file or os.environ.get("ALLOT_CA_FILE", "")
        self._workers = workers or os.environ.get("WORLD_SIZE", "0")
        self._total_steps = total_steps
        self._batch_size = batch_size
        self._ps = ps
        self._passes = passes
        self._interval = interval

        # The training thread only ever replaces this pair, so it needs no lock. The pair is
        # the first step at the present batch size, and the latest step.
        self._steps: tuple[_Step, _Step] | None = None

        # These belong to the reporting thread.
        self._reported: _Step | None = None
        self._last_failure = ""

        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="allot-reporter", daemon=True)
        if self._address and os.environ.get("RANK", "0") == "0":
            self._start()

    def step(
        self,
        steps_done: int,
        *,
        batch_size: int | None = None,
        epochs_done: int = 0,
        **measured: SupportsFloat,
    ) -> None:
        """Note that a step has ended.

        Args:
            steps_done: The steps since the job began, including those before any restart.
            batch_size: The batch size of this step and the later ones, if it has changed.
            epochs_done: The epochs that have ended.
            **measured: Any of `sync_seconds`, `gradient_sqr` and `gradient_var`. See serve/api/allot.proto.
        """
        self._batch_size = batch_size or self._batch_size
        latest = _Step(monotonic(), steps_done, self._batch_size, epochs_done, measured)
        if self._steps is None or self._steps[0].batch_size != latest.batch_size:
            self._steps = (latest, latest)
        else:
            self._steps = (self._steps[0], latest)

    def close(self) -> None:
        """Send a last report, and wait at most a second for it."""
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSE_SECONDS)

    def __enter__(self) -> "Reporter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self) -> None:
        try:
            from allot._client import report
        except Exception as error:
            logger.warning("allot: no progress is reported without grpcio and protobuf: %s", error)
            return
        self._send = partial(report, self._address, self._token, self._ca_file)
        self._thread.start()

    def _run(self) -> None:
        while not self._closing.wait(self._interval):
            self._try_report()
        self._try_report()

    def _try_report(self) -> None:
        """Report the latest step, if it is new. Log a failure, unless the last report failed alike."""
        if self._steps is None or self._steps[1] is self._reported:
            return
        try:
            self._report(*self._steps)
            self._last_failure = ""
        except Exception as error:
            if str(error) != self._last_failure:
                logger.warning("allot: training goes on, but a report to %s failed: %s", self._address, error)
            self._last_failure = str(error)

    def _report(self, first: _Step, latest: _Step) -> None:
        since = self._reported if self._reported and self._reported.time > first.time else first
        steps = int(latest.steps_done) - int(since.steps_done)
        step_seconds = (latest.time - since.time) / steps if steps > 0 else 0.0
        measured = {name: float(value) for name, value in latest.measured.items()}
        if measured.get("sync_seconds", 0) > step_seconds:
            # No step has been timed yet, or the last one was slow. allotd would refuse the whole report.
            del measured["sync_seconds"]
        progress = {
            "job": self._job,
            "steps_done": int(latest.steps_done),
            "total_steps": int(self._total_steps),
            "workers": int(self._workers),
            "ps": int(self._ps),
            "batch_size": int(latest.batch_size),
            "passes": int(self._passes),
            "step_seconds": step_seconds,
            "epochs_done": int(latest.epochs_done),
            **measured,
        }
        self.allocation = Allocation(**self._send(progress))
        self._reported = latest
