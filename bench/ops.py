"""Times each row of the op table beside PyTorch, with its backward pass where it has one.

For each op it prints the speed-up over PyTorch, as a geometric mean of its cases, and its worst case.
"""

import argparse
import ctypes as C
import itertools
import statistics
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import binding as ct
import torch
from expressions import torch_function
from timing import WORST_ALLOWED, confirmed, keep_freed_memory, let_threads_sleep, median_microseconds

SHAPES = {
    "1": (1, 1),
    "1k": (25, 40),
    "10k": (83, 121),
    "400k": (487, 821),
    "4M": (1531, 2609),
    "40M": (8093, 4937),
}
PRODUCT_WIDTH = 64  # a large square product would time nothing but the multiply-adds
LAYOUTS = ("contiguous", "transposed", "broadcast")
DTYPES = {"f32": torch.float32, "f64": torch.float64, "bf16": torch.bfloat16, "i64": torch.int64}
DIM = 1
SECONDS = 0.002  # for each round of a timing
LONGEST_MICROSECONDS = 15000  # once PyTorch takes longer, the larger sizes are left out
MEAN_WANTED = 2.0

timer = C.CDLL(str(ct.BUILD / "bench" / "libop_timing.so"))
timer.time_row.restype = C.c_double


class Timing(NamedTuple):
    case: str
    cotan: float
    peer: float

    @property
    def ratio(self) -> float:
        return self.peer / self.cotan


def laid_out(inputs: list[Any], layout: str) -> list[Any]:
    """The first input is transposed, or the last one repeats its first row."""
    if layout == "transposed":
        return [inputs[0].T.contiguous().T, *inputs[1:]]
    if layout == "broadcast":
        return [*inputs[:-1], inputs[-1][:1].expand_as(inputs[-1])]
    return inputs


def time_case(row: ct.Row, inputs: list[Any]) -> tuple[float, float]:
    function = torch_function(row)
    leaves = [t.detach().requires_grad_(t.is_floating_point()) for t in inputs]
    tracked = [t for t in leaves if t.requires_grad]
    result = function(DIM, *leaves)
    cotangent = torch.ones_like(result) if result.requires_grad else None

    def peer_step() -> object:
        output = function(DIM, *leaves)
        return output if cotangent is None else torch.autograd.grad(output, tracked, cotangent)

    peer = median_microseconds(peer_step, lambda _: None, SECONDS)
    if result.numel() + inputs[0].numel() > 30000:
        let_threads_sleep()
    with ct.scope():
        own = [own_leaf(t) for t in leaves]
        seed = ct.Handle(ct.NONE) if cotangent is None else ct.from_torch(cotangent)
        return timer.time_row(C.byref(row), ct.handles(own), DIM, seed, C.c_double(SECONDS)), peer


def own_leaf(t: Any) -> ct.Handle:
    """A copy in cotan's memory with the same strides, tracked if t is."""
    compact = t[:1] if t.numel() > 1 and t.stride(0) == 0 else t
    copy = ct.call("variable" if t.requires_grad else "clone", ct.from_torch(compact))
    expanded: ct.Handle = ct.call("expand", copy, ct.dims(t.shape))
    return expanded


def time_row(row: ct.Row, sizes: list[str]) -> Iterator[Timing]:
    too_long = set()
    for size, (dtype_name, dtype) in itertools.product(sizes, DTYPES.items()):
        if not ct.takes(row, dtype) or dtype in too_long or (size == "40M" and dtype_name != "f32"):
            continue
        shape = SHAPES[size]
        if b"W" in row.inputs and shape[1] > 2 * PRODUCT_WIDTH:
            shape = (shape[0] * shape[1] // PRODUCT_WIDTH, PRODUCT_WIDTH)
        inputs = ct.make_inputs(row, [shape] * 3, DIM, dtype)
        for layout in LAYOUTS[:1] if size in ("1", "40M") else LAYOUTS:
            try:
                timing = Timing(
                    f"{size} {dtype_name} {layout}",
                    *confirmed(partial(time_case, row, laid_out(inputs, layout))),
                )
            except (RuntimeError, IndexError, ValueError):
                continue  # PyTorch does not have this case
            if timing.peer > LONGEST_MICROSECONDS:
                too_long.add(dtype)
            yield timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="rows of the op table; all by default")
    parser.add_argument("--sizes", nargs="+", choices=SHAPES, default=[*SHAPES])
    parser.add_argument("--cases", action="store_true", help="print every case, in microseconds")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {row.name.decode() for row in ct.rows()}:
        parser.error(f"the op table has no {', '.join(sorted(unknown))}")
    keep_freed_memory()
    warnings.simplefilter("ignore")

    by_op: dict[str, list[Timing]] = {}
    for row in ct.rows():
        name = row.name.decode()
        if arguments.names and name not in arguments.names:
            continue
        if not (timings := list(time_row(row, arguments.sizes))):
            continue
        by_op[name] = timings
        worst = min(timings, key=lambda t: t.ratio)
        mean = statistics.geometric_mean(t.ratio for t in timings)
        print(f"{name:22} {mean:6.2f}x   worst {worst.ratio:5.2f}x at {worst.case}", flush=True)
        for t in timings if arguments.cases else []:
            print(f"    {name} {t.case:22} {t.cotan:10.2f} {t.peer:10.2f} {t.ratio:7.2f}x")

    everything = [t for timings in by_op.values() for t in timings]
    if not everything:
        parser.error("these ops have no case of these sizes")
    for size in arguments.sizes:
        if ratios := [t.ratio for t in everything if t.case.split()[0] == size]:
            print(f"geometric mean at {size}: {statistics.geometric_mean(ratios):.2f}x")
    mean = statistics.geometric_mean(t.ratio for t in everything)
    print(f"geometric mean of {len(everything)} cases: {mean:.2f}x (target {MEAN_WANTED}x)")
    means = {name: statistics.geometric_mean(t.ratio for t in timings) for name, timings in by_op.items()}
    slowest = min(means, key=lambda name: means[name])
    print(f"slowest op: {slowest}, {means[slowest]:.2f}x (target {WORST_ALLOWED}x)")
    print(f"single cases under {WORST_ALLOWED}x: {sum(t.ratio < WORST_ALLOWED for t in everything)}")


if __name__ == "__main__":
    main()
