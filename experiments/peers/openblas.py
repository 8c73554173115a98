"""Time NumPy's BLAS on the matrix products alone of the networks that `allot bench` times."""

import timeit

import numpy as np


def gflops(width: int, rows: int) -> float:
    """Return the rate of the network's matrix products, in billions of operations a second."""
    # Each product multiplies an m-by-k matrix by a k-by-n matrix, and is listed as (m, k, n).
    sizes = [
        (rows, 32, width),
        (rows, width, width),
        (rows // 64, width, width),
        (rows, width, 8),
        (rows, 32, 8),
    ]
    rng = np.random.default_rng(1)
    operands = [
        [rng.random(shape, dtype=np.float32) for shape in ((m, k), (k, n), (m, n))] for m, k, n in sizes
    ]
    seconds = min(
        timeit.repeat(lambda: [np.matmul(a, b, out=c) for a, b, c in operands], number=1, repeat=100)
    )
    return float(sum(2 * m * k * n for m, k, n in sizes) / seconds / 1e9)


if __name__ == "__main__":
    print("width,rows,gflops")
    for width in (32, 64, 256):
        print(f"{width},4096,{gflops(width, 4096):.1f}")
