"""Steers the stand-in for NVIDIA's driver, from within a program that runs on it.

| Value | Is |
|---|---|
| `version`, `gpus`, `architecture N` | What the machine has: 13000, and two GPUs, of 90 and 80 |
| `fail NAME`, `spare NAME` | The result that a function returns, after that many calls in all |
| `fault` | The result with which the next queued work loses its context, when it runs |
| `cublasN failure` | The status with which that release of cuBLAS refuses to start |
| `calls NAME`, `cublasN products` | Counts |
| `cublas type`, `cublas leading` | The data type and a leading dimension of the last product |
| `pinned bytes`, `device bytes` | What is allocated |
"""

import ctypes

driver = ctypes.CDLL("libcuda.so.1")
driver.standin_get.restype = ctypes.c_int64


def get(name: str) -> int:
    return driver.standin_get(name.encode())


def put(name: str, value: int) -> None:
    driver.standin_set(name.encode(), ctypes.c_int64(value))
