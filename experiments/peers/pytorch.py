"""Time in PyTorch the networks that `allot bench` times, and print the same CSV columns."""

import argparse
import statistics
import time
from collections.abc import Callable

import torch

INPUTS = 32
OUTPUTS = 8
GROUP_ROWS = 64

WARM_UP_CALLS = 3  # The first calls compile and warm up, so they are not counted.
MIN_CALLS = 3
MIN_SECONDS = 0.5
REPLAYS = 20  # Without transfers, this many calls are timed together, as `allot bench` does.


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


def as_graph(call: Callable[[], object]) -> Callable[[], object]:
    """Record the kernels of a call as a CUDA graph, whose replay needs no Python between them."""
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(WARM_UP_CALLS):
            call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        call()
    return graph.replay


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
    host = torch.randn(rows // GROUP_ROWS, GROUP_ROWS, INPUTS, pin_memory=gpu)
    host_out = torch.empty(rows // GROUP_ROWS, GROUP_ROWS, OUTPUTS, pin_memory=gpu)
    resident = host.to(device)

    def infer(x: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            return run(x)

    def step(x: torch.Tensor) -> None:
        adam.zero_grad()
        (run(x).square().sum() / 2).backward()
        adam.step()

    def send() -> torch.Tensor:
        return resident.copy_(host, non_blocking=True)

    def report(task: str, call: Callable[[], object], repeats: int = 1) -> None:
        name = f"pytorch/{device}/{'compiled' if compiled else 'eager'}"
        seconds = median_seconds(as_graph(call) if gpu else call, device, repeats)
        print(f'"{task}",{name},1,{width},2,{rows},{1e6 * seconds:.1f}', flush=True)

    if gpu:
        report("inference", lambda: host_out.copy_(infer(send()), non_blocking=True))
        report("training step", lambda: step(send()))
        report("inference, no transfers", lambda: infer(resident), REPLAYS)
        report("training step, no transfers", lambda: step(resident), REPLAYS)
    else:
        report("inference", lambda: infer(host))
        report("training step", lambda: step(host))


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
