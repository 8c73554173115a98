"""Time in PyTorch the networks that `allot bench` times, and print the same CSV columns."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import TypeVar

import torch

INPUTS = 32
OUTPUTS = 8
GROUP_ROWS = 64

WARM_UP_CALLS = 3  # The first calls compile and warm up, so they are not counted.
MIN_CALLS = 3
MIN_SECONDS = 0.2
REPLAYS = 20  # Without transfers, this many calls are timed together, as `allot bench` does.

Result = TypeVar("Result")


def median_seconds(call: Callable[[], object], device: str, repeats: int = 1) -> float:
    """Return the median time of a call."""
    times: list[float] = []
    while len(times) < WARM_UP_CALLS + MIN_CALLS or sum(times[WARM_UP_CALLS:]) < MIN_SECONDS:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UP_CALLS:]) / repeats


def as_graph(call: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
    """Record a call as a CUDA graph. Return its replay, and the result that each replay overwrites."""
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_CALLS):
            call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = call()
    return graph.replay, result


def measure(device: str, width: int, rows: int, compiled: bool) -> None:
    """Print a row of CSV for each task on one network and size of batch."""
    first = torch.nn.Linear(INPUTS, width, device=device)
    second = torch.nn.Linear(width, width, device=device)
    of_mean = torch.nn.Linear(width, width, bias=False, device=device)
    last = torch.nn.Linear(width, OUTPUTS, device=device)
    skip = torch.nn.Linear(INPUTS, OUTPUTS, bias=False, device=device)
    layers = [first, second, of_mean, last, skip]

    def network(x: torch.Tensor) -> torch.Tensor:
        h = first(x).relu_()
        out: torch.Tensor = last((second(h) + of_mean(h.mean(1, keepdim=True))).relu_()) + skip(x)
        return out

    gpu = device == "cuda"
    run = torch.compile(network, dynamic=False) if compiled else network
    weights = [p for layer in layers for p in layer.parameters()]
    adam = torch.optim.Adam(weights, lr=1e-6, fused=True, capturable=gpu)
    resident = torch.randn(rows // GROUP_ROWS, GROUP_ROWS, INPUTS, device=device)

    def infer(x: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            return run(x)

    def step(x: torch.Tensor) -> None:
        adam.zero_grad()
        (run(x).square().sum() / 2).backward()
        adam.step()

    def report(task: str, call: Callable[[], object], repeats: int = 1) -> None:
        name = f"pytorch/{device}/{'compiled' if compiled else 'eager'}"
        seconds = median_seconds(call, device, repeats)
        print(f'"{task}",{name},1,{width},2,{rows},{1e6 * seconds:.1f}', flush=True)

    if not gpu:
        report("inference", lambda: infer(resident))
        report("training step", lambda: step(resident))
        return

    replay_inference, out = as_graph(lambda: infer(resident))
    replay_step, _ = as_graph(lambda: step(resident))

    def report_with_transfers(suffix: str, pinned: bool) -> None:
        host = torch.randn(resident.shape, pin_memory=pinned)
        host_out = torch.zeros(out.shape, pin_memory=pinned)

        def send_and(replay: Callable[[], None], receive: bool) -> None:
            resident.copy_(host, non_blocking=True)
            replay()
            if receive:
                host_out.copy_(out, non_blocking=True)

        report("inference" + suffix, lambda: send_and(replay_inference, receive=True))
        report("training step" + suffix, lambda: send_and(replay_step, receive=False))

    report_with_transfers("", pinned=False)  # Allot's callers have ordinary memory too.
    report_with_transfers(", pinned memory", pinned=True)
    report("inference, no transfers", replay_inference, REPLAYS)
    report("training step, no transfers", replay_step, REPLAYS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    device = parser.parse_args().device
    torch.set_num_threads(1)
    torch.set_float32_matmul_precision("high")
    print("task,device,threads,width,depth,rows,microseconds")
    for width in (64, 256):
        for rows in (4096, 262144):
            for compiled in (False, True):
                torch.compiler.reset()
                measure(device, width, rows, compiled)
