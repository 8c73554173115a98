"""The reporter sends what a job has measured, and never holds up or breaks the job."""

import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import pytest
import torch
from helpers import EXAMPLES, wait_until

import allot
from allot import _client


class FakeDaemon:
    """Serves allotd's service, and keeps the reports that it gets."""

    def __init__(self) -> None:
        self.reports: list[Any] = []
        self.refuses = False
        self.may_answer = threading.Event()
        self.may_answer.set()
        method = grpc.unary_unary_rpc_method_handler(
            self._report, _client.Progress.FromString, _client.Allocation.SerializeToString
        )
        service = grpc.method_handlers_generic_handler("allot.v1.Scheduler", {"Report": method})
        self.server = grpc.server(ThreadPoolExecutor(2), [service])
        self.address = f"127.0.0.1:{self.server.add_insecure_port('127.0.0.1:0')}"

    def _report(self, progress: object, context: grpc.ServicerContext) -> object:
        self.reports.append(progress)
        self.may_answer.wait()
        if self.refuses:
            context.abort(grpc.StatusCode.NOT_FOUND, "no such job")
        return _client.Allocation(workers=4, batch_size=512)


@pytest.fixture
def daemon(monkeypatch: pytest.MonkeyPatch) -> Iterator[FakeDaemon]:
    fake = FakeDaemon()
    fake.server.start()
    monkeypatch.setenv("ALLOT_ADDRESS", fake.address)
    monkeypatch.setenv("ALLOT_JOB", "lab/bert")
    yield fake
    fake.may_answer.set()
    fake.server.stop(None)


def test_a_report_has_the_mean_time_at_the_present_batch_size(
    daemon: FakeDaemon, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("WORLD_SIZE", "2")
    times = iter([0.0, 100.0, 101.0, 103.0, 107.0])
    monkeypatch.setattr("allot.reporter.monotonic", lambda: next(times))
    with allot.Reporter(1000, batch_size=64) as reporter:
        reporter.step(501)
        reporter.step(502)
        reporter.step(503, batch_size=128)
        reporter.step(504)
        reporter.step(505, gradient_sqr=torch.tensor(0.5))
    wait_until(lambda: reporter.allocation)
    assert daemon.reports == [
        _client.Progress(
            job="lab/bert",
            steps_done=505,
            total_steps=1000,
            workers=2,
            batch_size=128,
            passes=1,
            step_seconds=3,
            gradient_sqr=0.5,
        )
    ]
    assert reporter.allocation == allot.Allocation(workers=4, ps=0, gpu_type="", batch_size=512)


def test_a_size_that_is_not_known_is_not_stated(daemon: FakeDaemon, monkeypatch: pytest.MonkeyPatch) -> None:
    """allotd would leave out every time that was measured at a wrong size."""
    monkeypatch.delenv("WORLD_SIZE", raising=False)
    with allot.Reporter() as reporter:
        reporter.step(1)
    wait_until(lambda: daemon.reports)
    assert daemon.reports[0].workers == 0


@pytest.mark.parametrize(("steps", "sent"), [(1, 0), (2, 0.5)])
def test_the_time_to_synchronise_is_sent_only_as_part_of_a_timed_step(
    daemon: FakeDaemon, monkeypatch: pytest.MonkeyPatch, steps: int, sent: float
) -> None:
    monkeypatch.setattr("allot.reporter.monotonic", iter([0.0, 2.0]).__next__)
    with allot.Reporter() as reporter:
        for step in range(steps):
            reporter.step(step + 1, sync_seconds=0.5)
    wait_until(lambda: daemon.reports)
    assert daemon.reports[0].sync_seconds == sent


def test_refusals_are_logged_once_and_then_overcome(
    daemon: FakeDaemon, caplog: pytest.LogCaptureFixture
) -> None:
    daemon.refuses = True
    with allot.Reporter(interval=0.01) as reporter:
        reporter.step(1)
        wait_until(lambda: len(daemon.reports) > 3)
        daemon.refuses = False
        wait_until(lambda: reporter.allocation)
    assert [record.getMessage().endswith("NOT_FOUND: no such job") for record in caplog.records] == [True]


def test_a_job_ends_although_the_daemon_hangs(daemon: FakeDaemon) -> None:
    daemon.may_answer.clear()
    script = """
import allot, sys
with allot.Reporter(interval=0.01) as reporter:
    reporter.step(1)
    sys.stdin.read()
    for step in range(2, 1000):
        reporter.step(step)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as job:
        wait_until(lambda: daemon.reports)
    assert job.returncode == 0
    assert [report.steps_done for report in daemon.reports] == [1]


def test_nothing_that_goes_wrong_reaches_the_job(
    daemon: FakeDaemon, caplog: pytest.LogCaptureFixture
) -> None:
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        cases: list[dict[str, Any]] = [
            {"address": f"127.0.0.1:{not_listening.getsockname()[1]}"},
            {"ca_file": "missing.pem"},
            {"workers": -1},
        ]
        for arguments in cases:
            with allot.Reporter(**arguments) as reporter:
                reporter.step(1)
    wait_until(lambda: len(caplog.records) == len(cases))
    assert not daemon.reports


def test_a_token_leaves_the_machine_only_with_tls(monkeypatch: pytest.MonkeyPatch) -> None:
    assert _client.uses_tls("allotd.example:6889", "token", "")
    assert not _client.uses_tls("127.0.0.1:6889", "token", "")
    monkeypatch.setenv("ALLOT_PLAINTEXT", "1")
    assert not _client.uses_tls("allotd.example:6889", "token", "")


def test_a_job_runs_without_grpc(
    daemon: FakeDaemon, monkeypatch: pytest.MonkeyPatch, caplog: pytest.LogCaptureFixture
) -> None:
    monkeypatch.setitem(sys.modules, "grpc", None)
    monkeypatch.delitem(sys.modules, "allot._client")
    with allot.Reporter() as reporter:
        reporter.step(1)
    assert "grpcio" in caplog.text


def test_the_example_resumes_at_a_new_size_and_learns_the_same(daemon: FakeDaemon) -> None:
    def train(checkpoint: str, workers: int, steps: int) -> None:
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        script = [str(EXAMPLES / "elastic.py"), f"--checkpoint={checkpoint}", f"--steps={steps}"]
        subprocess.run([*torchrun, f"--nproc-per-node={workers}", *script], check=True)

    train("resized.pt", workers=1, steps=20)
    train("resized.pt", workers=2, steps=40)
    assert [(report.workers, report.steps_done) for report in daemon.reports] == [(1, 20), (2, 40)]

    train("unbroken.pt", workers=1, steps=40)
    torch.testing.assert_close(torch.load("resized.pt")["model"], torch.load("unbroken.pt")["model"])
