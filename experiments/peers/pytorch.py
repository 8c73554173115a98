"""Time in PyTorch the networks that `allot bench` times, and print the same CSV columns."""

import argparse
import statistics
import time
from collections.abc import Callable

import torch

INPUTS, OUTPUTS, GROUP_ROWS = 32, 8, 64


def median_seconds(call: Callable[[], object], device: str) -> float:
    times: list[float] = []
    while len(times) < 6 or sum(times[3:]) < 0.5:
        start = time.perf_counter()
        call()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[3:])  # the first calls compile and warm up


def measure(device: str, width: int, rows: int, compiled: bool) -> None:
    sizes = [(INPUTS, width), (width, width), (width, width), (width, OUTPUTS), (INPUTS, OUTPUTS)]
    layers = [torch.nn.Linear(*size, bias=i not in (2, 4), device=device) for i, size in enumerate(sizes)]
    first, second, pool, last, skip = layers

    def network(x: torch.Tensor) -> torch.Tensor:
        h = first(x).relu_()
        return last((second(h) + pool(h.mean(1, keepdim=True))).relu_()) + skip(x)

    # On a GPU, this mode also replays the kernels as a CUDA graph.
    run = torch.compile(network, mode="reduce-overhead", dynamic=False) if compiled else network
    adam = torch.optim.Adam([p for layer in layers for p in layer.parameters()], lr=1e-6, fused=True)
    host = torch.randn(rows // GROUP_ROWS, GROUP_ROWS, INPUTS, pin_memory=device == "cuda")
    resident = host.to(device)

    def infer(x: torch.Tensor) -> torch.Tensor:
        with torch.no_grad():
            return run(x)

    def step(x: torch.Tensor) -> None:
        adam.zero_grad()
        (run(x).square().sum() / 2).backward()
        adam.step()

    tasks: dict[str, Callable[[], object]] = {
        "inference": lambda: infer(host.to(device)).cpu(),
        "training step": lambda: step(host.to(device)),
    }
    if device == "cuda":
        tasks["inference, no transfers"] = lambda: infer(resident)
        tasks["training step, no transfers"] = lambda: step(resident)
    name = f"pytorch/{device}/{'compiled' if compiled else 'eager'}"
    for task, call in tasks.items():
        print(f'"{task}",{name},1,{width},2,{rows},{1e6 * median_seconds(call, device):.0f}', flush=True)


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
