"""Layers, optimizers and the gpt example against PyTorch."""

import ctypes as C
import random
import subprocess
import tempfile
import unittest
from pathlib import Path

import binding as ct
import numpy as np
import safetensors.torch
import torch
from torch import nn

F64 = ct.DTYPES.index(torch.float64)
Int, Real, Flag = C.c_int64, C.c_double, C.c_bool


def struct(*values):
    fields = [(f"f{i}", type(value)) for i, value in enumerate(values)]
    return type("Struct", (C.Structure,), {"_fields_": fields})(*values)


class Layer(C.Structure):
    """Room for any layer: C passes it in memory, and the other arguments in registers."""

    _fields_ = [("bytes", C.c_int64 * 256)]


def conv_options(stride=(1,), padding=(0,), dilation=(1,), output_padding=(0,), groups=1):
    return struct(*map(ct.dims, (stride, padding, dilation, output_padding)), Int(groups))


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(ct.scope())
        self.rng = random.Random(0)
        torch.manual_seed(0)

    def new_model(self):
        model = ct.call("model_new")
        self.addCleanup(ct.call, "model_free", model)
        return model


class Layers(Case):
    def compare(self, module, x, kind, arguments, forward):
        """The module's state goes to cotan, both run forward and backward, and the state comes back."""
        path, model, module = self.folder / "state", self.new_model(), module.double()
        layer = ct.call(f"model_add_{kind}", model, b"", *arguments, returns=Layer)
        safetensors.torch.save_file(module.state_dict(), path)
        ct.call("model_load", model, bytes(path), None)
        for training in (True, False):
            ct.call("model_set_training", model, training)
            expected = module.train(training)(x)
            expected = expected[0] if isinstance(expected, tuple) else expected
            actual = forward(layer, ct.from_torch(x))
            torch.testing.assert_close(ct.to_torch(actual), expected, rtol=1e-10, atol=1e-10)
            expected.sin().sum().backward()
            ct.call("backward", ct.call("sum", ct.call("sin", actual)))
        for name, parameter in module.named_parameters():
            gradient = ct.call("grad", ct.call("model_find", model, name.encode()))
            torch.testing.assert_close(ct.to_torch(gradient), parameter.grad, rtol=1e-9, atol=1e-9)
        ct.call("model_save", model, bytes(path))
        torch.testing.assert_close(safetensors.torch.load_file(path), dict(module.state_dict()))

    def test_convolutions(self):
        for _ in range(150):
            kind, module = self.rng.choice(
                [("conv1d", nn.Conv1d), ("conv2d", nn.Conv2d), ("conv_transpose2d", nn.ConvTranspose2d)]
            )
            axes = 1 if kind == "conv1d" else 2
            size, stride, padding, dilation, sides = (
                self.rng.choices(range(*limits), k=axes)
                for limits in ((1, 5), (1, 4), (0, 3), (1, 3), (8, 20))
            )
            groups, bias = self.rng.choice([1, 1, 2, 3]), self.rng.random() < 0.7
            channels = [groups * self.rng.choice([1, 2, 7, 20]) for _ in "io"]
            options = dict(stride=stride, padding=padding, dilation=dilation, groups=groups)
            if module is nn.ConvTranspose2d:
                options["output_padding"] = [self.rng.randrange(s) for s in stride]
            own = struct(conv_options(**options), Flag(bias), C.c_int(F64))
            with self.subTest(kind, size=size, channels=channels, **options):
                self.compare(
                    module(*channels, size, bias=bias, **options),
                    torch.randn(3, channels[0], *sides).double(),
                    kind,
                    [*map(Int, channels), ct.dims(size) if axes == 2 else Int(size[0]), own],
                    lambda layer, x: ct.call("conv_forward", layer, x),
                )

    def test_norms(self):
        for kind, module in (
            ("layer", nn.LayerNorm(5)),
            ("rms", nn.RMSNorm(5)),
            ("batch", nn.BatchNorm2d(5)),
        ):
            for parameter in module.parameters():
                nn.init.normal_(parameter)
            arguments = [Int(5), struct(Real(-1), Real(0.1), Flag(True), C.c_int(F64))]
            x = torch.randn(3, 5, 4, 5).double()
            self.compare(
                module, x, f"{kind}_norm", arguments, lambda layer, x: ct.call("norm_forward", layer, x)
            )

    def test_recurrent_layers(self):
        for _ in range(30):
            kind, module = self.rng.choice([("lstm", nn.LSTM), ("gru", nn.GRU)])
            layers, hidden = self.rng.randint(1, 3), self.rng.choice([1, 6, 33])
            bias, both, first = (self.rng.random() < 0.5 for _ in range(3))
            self.compare(
                module(4, hidden, layers, bias, batch_first=first, bidirectional=both),
                torch.randn(7, 3, 4).double(),
                kind,
                [
                    Int(4),
                    Int(hidden),
                    struct(C.c_int(layers), *map(Flag, (bias, both, first)), Real(0), C.c_int(F64)),
                ],
                lambda layer, x: ct.call("rnn_forward", C.byref(layer), x, None),
            )


class Optimizers(Case):
    def follow(self, kind, options, make):
        model, expected = self.new_model(), [torch.randn(n).double().requires_grad_() for n in (37, 5)]
        own = [ct.call("model_add", model, name, ct.from_torch(p)) for name, p in zip((b"a", b"b"), expected)]
        optimizer = ct.call(kind, model, options)
        self.addCleanup(ct.call, "optimizer_free", optimizer)
        ct.call("optimizer_set_group", optimizer, b"b", struct(Real(0.03), Real(0)))
        ct.call("optimizer_set_schedule", optimizer, struct(Int(4), Int(30), Real(0), Int(0), Real(1)))
        peer = make([{"params": expected[:1]}, {"params": expected[1:], "lr": 0.03, "weight_decay": 0}])
        rates = torch.optim.lr_scheduler
        schedule = rates.SequentialLR(
            peer, [rates.LinearLR(peer, 1 / 4, total_iters=3), rates.CosineAnnealingLR(peer, 30)], [4]
        )
        for step in range(30):
            for handle, parameter in [*zip(own, expected)][: 1 + (step % 3 != 1)]:
                parameter.grad = torch.randn_like(parameter)
                ct.call("set_grad", handle, ct.from_torch(parameter.grad))
            norm = ct.to_torch(ct.call("clip_grad_norm", model, Real(6)))
            torch.testing.assert_close(norm, nn.utils.clip_grad_norm_(expected, 6))
            ct.call("optimizer_step", optimizer)
            peer.step(), schedule.step(), peer.zero_grad()
            torch.testing.assert_close([*map(ct.to_torch, own)], expected, rtol=1e-12, atol=1e-12)

    def test_sgd(self):
        for *numbers, nesterov in (
            (0.1, 0, 0, 0.1, False),
            (0.1, 0.9, 0.3, 0.1, False),
            (0.1, 0.9, 0, 0, True),
        ):
            own = struct(*map(Real, numbers), Flag(nesterov))
            self.follow("sgd", own, lambda p, n=numbers, on=nesterov: torch.optim.SGD(p, *n, nesterov=on))

    def test_adam(self):
        for kind, peer in (("adam", torch.optim.Adam), ("adamw", torch.optim.AdamW)):
            own = struct(*map(Real, (0.1, 0.8, 0.95, 1e-4, 0.2)))
            self.follow(kind, own, lambda p, peer=peer: peer(p, 0.1, (0.8, 0.95), 1e-4, 0.2))

    def test_rmsprop(self):
        for *numbers, centered in ((0.1, 0.9, 1e-4, 0.1, 0, False), (0.1, 0.9, 1e-8, 0, 0.7, True)):
            own = struct(*map(Real, numbers), Flag(centered))
            self.follow(
                "rmsprop", own, lambda p, n=numbers, on=centered: torch.optim.RMSprop(p, *n, centered=on)
            )


class PublishedModel(Case):
    PROMPT = "It's 2,048 km  to Zürich, 東京 or\n\n  the café… isn't it? 🙂 I'll go!!!"

    def test_distilgpt2_gives_the_same_logits_before_and_after_tuning(self):
        import huggingface_hub
        import transformers

        files = ["config.json", "vocab.json", "merges.txt", "model.safetensors"]
        folder = huggingface_hub.snapshot_download("distilbert/distilgpt2", allow_patterns=files)
        peer = transformers.GPT2LMHeadModel.from_pretrained(folder).eval()
        ids = transformers.GPT2Tokenizer.from_pretrained(folder)(self.PROMPT, return_tensors="pt").input_ids
        np.save(self.folder / "ids.npy", ids[0].numpy())
        (self.folder / "text").write_text(self.PROMPT * 9)

        def compare(*arguments):
            command = [
                ct.BUILD / "examples" / "gpt",
                "--published",
                folder,
                "--logits",
                "out.npy",
                "--sample",
                "0",
            ]
            printed = subprocess.check_output([*command, *arguments], cwd=self.folder, text=True)
            self.assertIn(self.PROMPT, printed)
            return torch.from_numpy(np.load(self.folder / "out.npy"))

        before = peer(ids, labels=ids)
        for given in (["--ids", "ids.npy"], ["--prompt", self.PROMPT]):
            torch.testing.assert_close(compare("--steps", "0", *given), before.logits[0], rtol=0, atol=1e-3)

        logits = compare(
            "--steps", "4", "--batch", "2", "--checkpoint", "run", "--prompt", self.PROMPT, "text"
        )
        saved = safetensors.torch.load_file(self.folder / "run")
        prefix = "model.transformer."
        peer.transformer.load_state_dict(
            {k.removeprefix(prefix): v for k, v in saved.items() if k.startswith(prefix)}
        )
        after = peer(ids, labels=ids)
        torch.testing.assert_close(logits, after.logits[0], rtol=0, atol=1e-3)
        self.assertLess(after.loss, before.loss)
