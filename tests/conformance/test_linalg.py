"""Linear algebra's values, gradients and second derivatives against PyTorch, to 1e-9 in f64."""

import ctypes as C
import random
import unittest

import binding as ct
import torch
from torch import linalg


def several(name, a, count):
    others = [ct.Handle() for _ in range(count)]
    return [ct.call(name, a, *map(C.byref, others)), *others]


def squared(outputs, square):
    """The vectors' signs are arbitrary."""
    return [outputs[0], *map(square, outputs[1:])]


def own_square(t):
    return ct.call("square", t)


# The kind of matrix, and the outputs in cotan and in PyTorch.
OPS = {
    "solve": ("square", lambda a, b: [ct.call("solve", a, b)], lambda a, b: [linalg.solve(a, b)]),
    "upper": (
        "square",
        lambda a, b: [ct.call("solve_triangular", a, b, 2)],
        lambda a, b: [linalg.solve_triangular(a, b, upper=True)],
    ),
    "unit_lower": (
        "square",
        lambda a, b: [ct.call("solve_triangular", a, b, 3)],
        lambda a, b: [linalg.solve_triangular(a, b, upper=False, unitriangular=True)],
    ),
    "inverse": ("square", lambda a, b: [ct.call("inverse", a)], lambda a, b: [linalg.inv(a)]),
    "det": ("square", lambda a, b: [ct.call("det", a)], lambda a, b: [linalg.det(a)]),
    "slogdet": (
        "square",
        lambda a, b: [ct.call("mul", *several("slogdet", a, 1))],
        lambda a, b: [torch.mul(*linalg.slogdet(a))],
    ),
    "cholesky": ("definite", lambda a, b: [ct.call("cholesky", a)], lambda a, b: [linalg.cholesky(a)]),
    "eigh": (
        "definite",
        lambda a, b: squared(several("eigh", a, 1), own_square),
        lambda a, b: squared(linalg.eigh(a), torch.square),
    ),
    "qr": ("any", lambda a, b: several("qr", a, 1), lambda a, b: linalg.qr(a)[::-1]),
    "svd": (
        "any",
        lambda a, b: squared(several("svd", a, 2), own_square),
        lambda a, b: squared([linalg.svd(a, False)[i] for i in (1, 0, 2)], torch.square),
    ),
}


def random_operands(rng, kind):
    """Singular values that lie apart keep the derivatives well conditioned."""
    batch, rows = rng.choice([[], [1], [3], [2, 2]]), rng.choice([1, 2, 5, 20, 45])
    columns = rng.choice([1, 3, 20, 70]) if kind == "any" else rows
    u, _, vt = linalg.svd(torch.randn(*batch, rows, columns).double() + 9 * torch.eye(rows, columns), False)
    a = u * torch.linspace(2, 1, min(rows, columns)) @ (u.mT if kind == "definite" else vt)
    return a, torch.randn(*rng.choice([[], batch]), rows, 4).double()


def assert_agree(actual, expected):
    scale = max(1, expected.abs().max().item())
    torch.testing.assert_close(ct.to_torch(actual), expected, rtol=0, atol=1e-9 * scale)


class LinearAlgebra(unittest.TestCase):
    def check(self, kind, own, peer, a, b):
        leaf, variable = a.clone().requires_grad_(), ct.call("variable", ct.from_torch(a))
        # Only changes that keep it symmetric have a defined derivative.
        given = (
            ct.call("add", variable, ct.call("transpose", variable, -1, -2))
            if kind == "definite"
            else variable
        )
        outputs = zip(own(given, ct.from_torch(b)), peer(leaf + leaf.mT if kind == "definite" else leaf, b))
        for actual, expected in outputs:
            for _ in ("value", "gradient"):
                assert_agree(actual, expected.detach())
                if not expected.requires_grad:
                    break
                cotangent, slope = torch.randn_like(expected), ct.Handle()
                ct.call("vjp", actual, ct.from_torch(cotangent), C.byref(variable), 1, C.byref(slope))
                actual, (expected,) = slope, torch.autograd.grad(expected, leaf, cotangent, create_graph=True)
            assert_agree(actual, expected.detach())

    def test_all(self):
        rng = random.Random(0)
        torch.manual_seed(0)
        for name, (kind, own, peer) in OPS.items():
            for _ in range(40):
                a, b = random_operands(rng, kind)
                with ct.scope(), self.subTest(name, a=a.shape, b=b.shape):
                    self.check(kind, own, peer, a, b)
