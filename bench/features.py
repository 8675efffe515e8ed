"""Times layers, transforms, random numbers, optimizers, loading and saving beside PyTorch and NumPy.

Each runs small, large, and at ten times that. Layers include their backward pass, unless they infer.
"""

import ctypes as C
import gzip
import os
import statistics
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

import binding as ct
import numpy as np
import safetensors.torch
import torch
import torch.nn.functional as F
from expressions import rotary
from timing import WORST_ALLOWED, confirmed, keep_freed_memory, let_threads_sleep, median_microseconds
from torch import randint, randn
from torch.utils.checkpoint import checkpoint

SECONDS = 0.01
# What the batch and the widths are multiplied by.
SIZES = {"small": (1, 1), "large": (4, 6), "tenfold": (40, 6)}
timer = C.CDLL(str(ct.BUILD / "bench" / "libfeatures.so"))
timer.time_feature.restype = C.c_double


class Case(NamedTuple):
    name: str
    peer: Callable[..., Any]  # of the inputs
    inputs: list[Any]
    settings: tuple[int, ...] = ()


def windows(n: int, w: int, path: str) -> Iterator[Case]:
    c, o, side = 12 * w, 14 * w, 27

    def images(channels: int, size: int = side, last: bool = True) -> Any:
        x = randn(n, channels, size, size)
        return x.contiguous(memory_format=torch.channels_last) if last else x

    for name, x, shape, settings in (
        ("conv2d", images(c), (o, c, 3, 3), (1, 1, 1, 1)),
        ("conv2d bf16", images(c), (o, c, 3, 3), (1, 1, 1, 1)),
        ("conv2d channels first", images(c, last=False), (o, c, 3, 3), (1, 1, 1, 1)),
        ("conv2d 1x1", images(c), (o, c, 1, 1), (1, 0, 1, 1)),
        ("conv2d 7x7 of colours", images(3, 70, False), (o, 3, 7, 7), (2, 3, 1, 1)),
        ("conv2d strided", images(c), (o, c, 3, 3), (2, 1, 1, 1)),
        ("conv2d dilated", images(c), (o, c, 3, 3), (1, 2, 2, 1)),
        ("conv2d grouped", images(c), (c, c // 4, 3, 3), (1, 1, 1, 4)),
        ("conv2d depthwise", images(c), (c, 1, 3, 3), (1, 1, 1, c)),
        ("conv1d", randn(n, c, 500), (o, c, 5), (1, 2, 1, 1)),
    ):
        convolve = F.conv1d if x.dim() == 3 else F.conv2d
        peer = partial(convolve, **dict(zip(("stride", "padding", "dilation", "groups"), settings)))
        yield Case(name, peer, [x, randn(shape), randn(shape[0])], settings)
    peer = partial(F.conv_transpose2d, stride=2, padding=1)
    yield Case("conv_transpose2d", peer, [images(c, 14), randn(c, o, 4, 4), randn(o)], (2, 1, 1, 1))
    for order, last in (("", True), (" channels first", False)):
        x = images(c, 2 * side, last)
        yield Case(f"max_pool2d{order}", lambda x: F.max_pool2d(x, 3, 2, 1), [x], (2, 1, 3, 1))
        yield Case(f"avg_pool2d{order}", lambda x: F.avg_pool2d(x, 2), [x], (2, 0, 2, 1))
        yield Case(
            f"batch_norm{order}", lambda x, *p: F.batch_norm(x, None, None, *p, True), [x, randn(c), randn(c)]
        )


def recurrent(cell: Callable[..., Any], x: Any, *weights: Any) -> Any:
    zero = x.new_zeros(1, x.shape[1], weights[1].shape[1])
    return cell(x, (zero, zero) if cell is torch.lstm else zero, weights, True, 1, 0.0, True, False, False)[0]


def scanned(xs: Any, weight: Any, state: Any) -> Any:
    return torch.stack([state := (state @ weight + x).tanh() for x in xs])


def layers(n: int, w: int, path: str) -> Iterator[Case]:
    yield from windows(n, w, path)
    rows, d, length = 50 * n, 72 * w, 45 * w
    x, square = randn(rows, d), randn(d, d) / d**0.5
    for name in ("linear", "linear bf16", "linear, inferring"):
        yield Case(name, F.linear, [x, randn(2 * d, d), randn(2 * d)])
    operands = [randn(n, 30, 9 * w), randn(9 * w, 20, 7 * w), randn(n, 7 * w)]
    yield Case("einsum", partial(torch.einsum, "bij,jkl,bl->bik"), operands)
    yield Case("layer_norm", lambda x, *p: F.layer_norm(x, (d,), *p), [x, randn(d), randn(d)])
    yield Case("rms_norm", lambda x, g: F.rms_norm(x, (d,), g, 1e-5), [x, randn(d)])
    yield Case("embedding", F.embedding, [randint(900 * w, (rows,)), randn(900 * w, d)])
    yield Case("dropout", partial(F.dropout, p=0.1), [x])
    yield Case("cross_entropy", F.cross_entropy, [randn(rows, 10 * d), randint(10 * d, (rows,))])
    q, k, v = randn(3, n, 3, length, 16 + 8 * w)
    attend = F.scaled_dot_product_attention
    yield Case("attention", attend, [q, k, v], (0,))
    yield Case("attention causal", partial(attend, is_causal=True), [q, k, v], (1,))
    yield Case("attention bf16", partial(attend, is_causal=True), [q, k, v], (1,))
    yield Case("attention masked", attend, [q, k, v, torch.rand(length, length) < 0.8], (0,))
    yield Case("attention of one query, inferring", attend, [q[:, :, :1].contiguous(), k, v], (0,))
    yield Case("rotary", rotary, [q])
    for name, cell, g in (("lstm", torch.lstm, 2 * d), ("gru", torch.gru, 3 * d // 2)):
        weights = [randn(g, d // 2) / d, randn(g, d // 2) / d, randn(g), randn(g)]
        yield Case(name, partial(recurrent, cell), [randn(30, 2 * n, d // 2), *weights])
    yield Case("scan", scanned, [randn(10 * n, 8, d), square, randn(8, d)])
    yield Case(
        "recompute",
        partial(checkpoint, lambda x, m: ((x @ m).tanh() @ m).tanh(), use_reentrant=False),
        [x, square],
    )


def transforms(n: int, w: int, path: str) -> Iterator[Case]:
    data, (x, v) = randn(50 * n, 30 * w).double() / 10, randn(2, 30 * w, w).double()

    def f(x: Any) -> Any:
        return (data @ x).tanh().sum()

    yield Case("jvp", lambda x, _, v: torch.func.jvp(f, (x,), (v,)), [x, data, v])
    yield Case("hvp", lambda x, _, v: torch.autograd.functional.vhp(f, x, v), [x, data, v])
    leaf = x[:, :1].clone().requires_grad_()
    yield Case("gradcheck", lambda *_: torch.autograd.gradcheck(f, leaf), [leaf.detach(), data])


def draws(n: int, w: int, path: str) -> Iterator[Case]:
    x = torch.rand(900 * n * w * w)
    yield Case("randn", torch.randn_like, [x])
    yield Case("uniform", torch.rand_like, [x])
    yield Case("randint", lambda x: randint(1000, x.shape), [x])
    yield Case("randperm", lambda x: torch.randperm(len(x)), [x])
    yield Case("bernoulli", torch.bernoulli, [x])
    for name, settings in (("", (1, False)), (" of 20", (20, False)), (" of 500, replacing", (500, True))):
        peer = partial(torch.multinomial, num_samples=settings[0], replacement=settings[1])
        yield Case(f"multinomial{name}", peer, [x.view(n, -1)], settings)


def model_tensors(n: int, w: int) -> list[Any]:
    return [t for _ in range(2 * n) for t in (randn(50 * w, 60 * w), randn(50 * w))]


def stepper(model: Any, step: Callable[[], Any]) -> Callable[..., Any]:
    def run(*gradients: Any) -> Any:
        for parameter, gradient in zip(model, gradients):
            parameter.grad = gradient.clone()  # as ct_set_grad does
        return step()

    return run


def optimizers(n: int, w: int, path: str) -> Iterator[Case]:
    tensors = model_tensors(n, w)
    model = [t.clone().requires_grad_() for t in tensors]
    for name, step in (
        ("sgd", torch.optim.SGD(model, momentum=0.9, fused=True).step),
        ("adam", torch.optim.Adam(model, fused=True).step),
        ("adamw", torch.optim.AdamW(model, fused=True).step),
        ("rmsprop", torch.optim.RMSprop(model, foreach=True).step),
        ("clip_grad_norm", partial(torch.nn.utils.clip_grad_norm_, model, 1, foreach=True)),
    ):
        yield Case(name, stepper(model, step), tensors)


def minimizers(n: int, w: int, path: str) -> Iterator[Case]:
    iterations, history = 30, 20

    def minimize(start: Any) -> None:
        x = start.clone().requires_grad_()
        optimizer = torch.optim.LBFGS([x], 1, iterations, 10 * iterations, 0, 0, history, "strong_wolfe")

        def evaluate() -> Any:
            optimizer.zero_grad()
            loss = (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()
            loss.backward()
            return loss

        optimizer.step(evaluate)

    yield Case("lbfgs", minimize, [randn(200 * n * w * w).double()], (iterations, history))


def save_safely(path: str, write: Callable[[Any], Any]) -> None:
    """With the promise that cotan's saving makes."""
    with open(f"{path}.npy", "wb") as out:  # NumPy insists on the suffix
        write(out.name)
        os.fsync(out.fileno())
    os.replace(out.name, path)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def data(n: int, w: int, path: str) -> Iterator[Case]:
    x, labels = randn(300 * n, 25 * w * w), randint(10, (300 * n,))
    order = chain.from_iterable(torch.randperm(len(x)).split(10 * n) for _ in repeat(0))
    yield Case("batches", lambda *all: [t[i] for i in [next(order)] for t in all], [x, labels], (10 * n,))
    for name, t in (("save_npy transposed", x.T), ("save_npy", x)):
        yield Case(
            name,
            lambda t: save_safely(path, partial(np.save, arr=t.numpy())),
            [t],
        )
    yield Case("load_npy", lambda: np.load(path), [])
    np.savetxt(path, x[:, : 10 * w], "%.7g", ",")
    yield Case("load_csv", lambda: np.loadtxt(path, np.float32, delimiter=","), [])
    with gzip.open(path, "wb", 1) as out:
        out.write(
            b"\0\0\x08\x02" + np.array(x.shape, ">u4").tobytes() + (x.relu() * 50).byte().numpy().tobytes()
        )
    yield Case(
        "load_idx", lambda: np.frombuffer(gzip.decompress(Path(path).read_bytes()), np.uint8, offset=12), []
    )

    tensors = model_tensors(n, w)
    model = torch.nn.ParameterList(t.clone() for t in tensors)
    optimizer = torch.optim.Adam(model)
    stepper(model, optimizer.step)(*tensors)
    save = partial(safetensors.torch.save_file, model.state_dict())
    yield Case("save_model", lambda *_: save_safely(path, save), tensors)
    yield Case("load_model", lambda *_: model.load_state_dict(safetensors.torch.load_file(path)), tensors)
    save = partial(torch.save, [model.state_dict(), optimizer.state_dict()])
    yield Case("save_checkpoint", lambda *_: save_safely(path, save), tensors)
    save(f"{path}.pt")
    yield Case(
        "load_checkpoint",
        lambda *_: [
            part.load_state_dict(state) for part, state in zip((model, optimizer), torch.load(f"{path}.pt"))
        ],
        tensors,
    )


GROUPS = (layers, transforms, draws, optimizers, minimizers, data)


def time_case(group: int, case: Case, path: str) -> tuple[float, float]:
    tracks = GROUPS[group] is layers and "inferring" not in case.name
    inputs = [t.detach().requires_grad_(tracks and t.is_floating_point()) for t in case.inputs]
    tracked = [t for t in inputs if t.requires_grad]
    forward = torch.autocast("cpu")(case.peer) if "bf16" in case.name else case.peer
    cotangent = torch.randn_like(forward(*inputs)) if tracks else None

    def step() -> object:
        return torch.autograd.grad(forward(*inputs), tracked, cotangent) if tracks else forward(*inputs)

    peer = median_microseconds(step, lambda _: None, SECONDS)
    let_threads_sleep()
    with ct.scope():
        own = [ct.call("variable" if t.requires_grad else "clone", ct.from_torch(t)) for t in inputs]
        seed = ct.call("clone", ct.from_torch(cotangent)) if tracks else None
        settings = (C.c_int64 * 4)(*case.settings)
        arguments = case.name.encode(), ct.handles(own), len(own), settings, seed, path.encode()
        time: float = timer.time_feature(group, *arguments, C.c_double(SECONDS))
    ct.check()
    return time, peer


def main() -> None:
    keep_freed_memory()
    warnings.simplefilter("ignore")
    print(f"{'microseconds, and the speed-up':34}", *(f"{size:>20}" for size in SIZES))
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{size}" for size in SIZES]
        for number, group in enumerate(GROUPS):
            for cases in zip(*(group(*size, path) for size, path in zip(SIZES.values(), paths))):
                if (
                    sys.argv[1:]
                    and not cases[0].name.startswith(tuple(sys.argv[1:]))
                    and group.__name__ not in sys.argv
                ):
                    continue
                times = [confirmed(partial(time_case, number, *each)) for each in zip(cases, paths)]
                row = [(peer / own, own) for own, peer in times]
                ratios += [ratio for ratio, _ in row]
                verdict = "SHORT" if min(row)[0] < WORST_ALLOWED else ""
                print(f"{cases[0].name:34}", *(f"{t:12,.1f} {r:6.2f}x" for r, t in row), verdict, flush=True)
    print(f"geometric mean of {len(ratios)} cases: {statistics.geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main()
