"""The few operations that the workloads need, in PyTorch and in JAX."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

CURVE_STEPS = 50

Array = Any  # a tensor of whichever peer is running
Loss = Callable[..., Array]
Step = Callable[[], object]


class Torch:
    def __init__(self, compiled: bool, device: str = "cpu") -> None:
        import torch

        self.device = device
        torch.backends.cudnn.allow_tf32 = False
        self.t, self.F, self.compiled = torch, torch.nn.functional, compiled
        self.tanh, self.relu, self.exp, self.sin = torch.tanh, torch.relu, torch.exp, torch.sin
        self.sigmoid, self.einsum, self.lse = torch.sigmoid, torch.einsum, torch.logsumexp

    def linear(self, x: Array, w: Array, b: Array) -> Array:
        return self.F.linear(x, w.T, b)

    def gelu(self, x: Array) -> Array:
        return self.F.gelu(x, approximate="tanh")

    def xent(self, z: Array, y: Array) -> Array:
        return self.F.cross_entropy(z.reshape(-1, z.shape[-1]), y.reshape(-1))

    def norm(self, x: Array, g: Array, b: Array) -> Array:
        return self.F.layer_norm(x, g.shape, g, b)

    def embed(self, w: Array, i: Array) -> Array:
        return self.F.embedding(i, w)

    def conv_pool(self, x: Array, w: Array, b: Array, stride: int) -> Array:
        """x is [batch, height, width, channels]."""
        y = self.F.conv2d(x.permute(0, 3, 1, 2), w, b, stride, w.shape[-1] // 2)
        return self.F.max_pool2d(self.relu(y), 2).permute(0, 2, 3, 1)

    def attention(self, q: Array, k: Array, v: Array) -> Array:
        q, k, v = (a.transpose(1, 2) for a in (q, k, v))
        return self.F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)

    def lstm(self, x: Array, wi: Array, wh: Array, b: Array) -> Array:
        zero = x.new_zeros(1, x.shape[1], wh.shape[1])
        weights = (wi, wh, b, self.t.zeros_like(b))
        return self.t.lstm(x, (zero, zero), weights, True, 1, 0.0, self.t.is_grad_enabled(), False, False)[0]

    def loop(self, body: Callable[[Array], Array], state: Array, steps: int) -> Array:
        for _ in range(steps):
            state = body(state)
        return state

    def wait(self, result: object) -> None:
        if self.device != "cpu":
            self.t.cuda.synchronize()

    def tensors(self, params: Sequence[Array], data: Sequence[Array]) -> tuple[list[Array], list[Array]]:
        leaves = [self.t.tensor(p, requires_grad=True, device=self.device) for p in params]
        return leaves, [self.t.tensor(d, device=self.device) for d in data]

    def answers(
        self, loss: Loss, params: Sequence[Array], data: Sequence[Array], train: bool, drift: float
    ) -> dict[str, Array]:
        """The loss curve ends where it is off that of a run in f64 by the share `drift`."""
        params, data = self.tensors(params, data)
        value = loss(self, params, *data)
        groups = {"p": params, "d": data, "g": self.t.autograd.grad(value, params)}
        named = {f"{k}{i}": a for k, group in groups.items() for i, a in enumerate(group)}
        found = {k: a.detach().clone().contiguous() for k, a in {"loss": value, **named}.items()}
        wide = [p.detach().double().clone().requires_grad_() for p in params]
        wide_data = [d.double() if d.is_floating_point() else d for d in data]
        losses = []
        for own, other in (
            zip(self.curve(loss, params, data), self.curve(loss, wide, wide_data)) if train else []
        ):
            if abs(own - other) > drift * abs(own):
                break
            losses.append(own)
        return {**found, "curve": self.t.tensor(losses)}

    def curve(self, loss: Loss, params: Sequence[Array], data: Sequence[Array]) -> Iterator[float]:
        optimizer = self.t.optim.AdamW(params)
        for _ in range(CURVE_STEPS):
            optimizer.zero_grad()
            value = loss(self, params, *data)
            value.backward()
            optimizer.step()
            yield value.item()

    def peak_bytes(self, loss: Loss, params: Sequence[Array], data: Sequence[Array], train: bool) -> int:
        """From the profiler's record of each allocation, over the first two steps."""
        with self.t.profiler.profile(profile_memory=True) as profile:
            step = self.stepper(loss, params, data, train)
            step(), step()
        events = [e for e in profile.profiler.kineto_results.events() if e.name() == "[memory]"]
        return int(max(accumulate(e.nbytes() for e in sorted(events, key=lambda e: e.start_ns()))))

    def inferrer(self, loss: Loss, params: Sequence[Array], data: Sequence[Array]) -> Step:
        params, data = self.tensors(params, data)
        step: Step = self.t.inference_mode()(lambda: loss(self, params, *data))
        return step

    def stepper(self, loss: Loss, params: Sequence[Array], data: Sequence[Array], train: bool) -> Step:
        params, data = self.tensors(params, data)

        def eager() -> Array:
            return loss(self, params, *data)

        # Otherwise it takes a workload for a new shape of the last one, and compiles less well.
        self.t.compiler.reset()
        forward = (
            self.t.compile(eager, dynamic=False, mode=None if self.device == "cpu" else "reduce-overhead")
            if self.compiled
            else eager
        )
        if not train:
            return lambda: self.t.autograd.grad(forward(), params)
        optimizer = self.t.optim.AdamW(params, 1e-4, fused=True)

        def step() -> None:
            optimizer.zero_grad()
            forward().backward()
            optimizer.step()

        return step


class Jax:
    def __init__(self, device: str) -> None:
        import jax
        import jax.numpy as jnp

        jax.config.update("jax_platforms", device)
        jax.config.update("jax_default_matmul_precision", "highest")  # no TF32
        jax.config.update("jax_enable_x64", True)
        self.j, self.n = jax, jnp
        self.tanh, self.relu, self.exp, self.sin = jnp.tanh, jax.nn.relu, jnp.exp, jnp.sin
        self.sigmoid, self.einsum = jax.nn.sigmoid, jnp.einsum
        self.gelu, self.lse = jax.nn.gelu, jax.nn.logsumexp

    def linear(self, x: Array, w: Array, b: Array) -> Array:
        return (x.reshape(-1, x.shape[-1]) @ w + b).reshape(*x.shape[:-1], -1)

    def xent(self, z: Array, y: Array) -> Array:
        return -self.n.take_along_axis(self.j.nn.log_softmax(z), y[..., None], -1).mean()

    def norm(self, x: Array, g: Array, b: Array) -> Array:
        return self.j.nn.standardize(x) * g + b

    def embed(self, w: Array, i: Array) -> Array:
        return w[i]

    def attention(self, q: Array, k: Array, v: Array) -> Array:
        return self.j.nn.dot_product_attention(q, k, v, is_causal=True)

    def conv_pool(self, x: Array, w: Array, b: Array, stride: int) -> Array:
        padding = [(w.shape[-1] // 2,) * 2] * 2
        layout = ("NHWC", "HWIO", "NHWC")
        kernel = w.transpose(2, 3, 1, 0)
        y = (
            self.j.lax.conv_general_dilated(x, kernel, (stride, stride), padding, dimension_numbers=layout)
            + b
        )
        n, h, v, c = y.shape
        return self.relu(y[:, : h // 2 * 2, : v // 2 * 2]).reshape(n, h // 2, 2, v // 2, 2, c).max((2, 4))

    def lstm(self, x: Array, wi: Array, wh: Array, b: Array) -> Array:
        def cell(state: Array, z: Array) -> Array:
            i, f, g, o = self.n.split(z + state[0] @ wh.T, 4, -1)
            c = self.sigmoid(f) * state[1] + self.sigmoid(i) * self.tanh(g)
            h = self.sigmoid(o) * self.tanh(c)
            return (h, c), h

        zero = self.n.zeros((x.shape[1], wh.shape[1]), x.dtype)
        return self.j.lax.scan(cell, (zero, zero), self.linear(x, wi.T, b))[1]

    def loop(self, body: Callable[[Array], Array], state: Array, steps: int) -> Array:
        return self.j.lax.scan(lambda s, _: (body(s), None), state, None, length=steps)[0]

    def wait(self, result: object) -> None:
        self.j.block_until_ready(result)

    def inferrer(self, loss: Loss, params: Sequence[Array], data: Sequence[Array]) -> Step:
        compiled = self.j.jit(lambda p, d: loss(self, p, *d))
        arrays = [self.n.array(p) for p in params], [self.n.array(d) for d in data]
        return lambda: compiled(*arrays)

    def stepper(self, loss: Loss, params: Sequence[Array], data: Sequence[Array], train: bool) -> Step:
        j, n = self.j, self.n
        params, data = [n.array(p) for p in params], [n.array(d) for d in data]
        grad = j.value_and_grad(lambda p, d: loss(self, p, *d))
        if not train:
            compiled = j.jit(grad)
            return lambda: compiled(params, data)

        def adamw(state: Array, d: Array) -> Array:
            p, m, v, k = state
            g, k = grad(p, d)[1], k + 1
            m = [0.9 * a + 0.1 * b for a, b in zip(m, g)]
            v = [0.999 * a + 0.001 * b * b for a, b in zip(v, g)]
            c1, c2 = 1 - 0.9**k, 1 - 0.999**k
            p = [w - 1e-4 * (a / c1 / (n.sqrt(b / c2) + 1e-8) + 0.01 * w) for w, a, b in zip(p, m, v)]
            return p, m, v, k

        update = j.jit(adamw, donate_argnums=0)
        state = (params, [n.zeros_like(p) for p in params], [n.zeros_like(p) for p in params], n.float32(0))

        def step() -> object:
            nonlocal state
            state = update(state, data)
            return state

        return step
