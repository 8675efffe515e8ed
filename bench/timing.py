"""Timing, by the same method as timing.c."""

import ctypes
import time
from collections.abc import Callable

WARM_UP_STEPS = 3
ROUNDS = 7
WORST_ALLOWED = 0.8  # times PyTorch's speed


def keep_freed_memory() -> None:
    """Spares the peers the page faults that a pooled allocator avoids."""
    m_trim_threshold, m_top_pad, m_mmap_max = -1, -2, -4
    for option, value in ((m_trim_threshold, 2**31 - 1), (m_top_pad, 1 << 26), (m_mmap_max, 0)):
        ctypes.CDLL(None).mallopt(option, value)


def let_threads_sleep() -> None:
    """After one contender's work, its threads spin for a while on the cores that the next needs."""
    time.sleep(0.015)


def median_microseconds(step: Callable[[], object], wait: Callable[[object], None], seconds: float) -> float:
    for _ in range(WARM_UP_STEPS):
        wait(step())
    times = []
    for _ in range(ROUNDS):
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            result = step()
            count += 1
        wait(result)
        times.append((time.perf_counter() - start) / count)
    return sorted(times)[ROUNDS // 2] * 1e6


def confirmed(measure: Callable[[], tuple[float, float]]) -> tuple[float, float]:
    """cotan's time and the peer's. A case that falls short is timed twice more, and each keeps its best."""
    times = [measure()]
    if times[0][1] < WORST_ALLOWED * times[0][0]:
        times += [measure(), measure()]
    return min(own for own, _ in times), min(peer for _, peer in times)
