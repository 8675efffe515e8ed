"""Files and printing against NumPy and the safetensors library."""

import ctypes as C
import itertools
import tempfile
import unittest
from pathlib import Path

import binding as ct
import numpy as np
import safetensors
import safetensors.torch
import torch

SHAPES = [(), (5,), (0, 3), (2, 3), (3, 1, 4, 2)]
NUMPY_DTYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
libc = C.CDLL(None)
libc.fopen.restype = C.c_void_p


class Files(unittest.TestCase):
    def setUp(self):
        self.path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "file"
        self.rng = np.random.default_rng(0)
        self.enterContext(ct.scope())

    def array(self, shape, dtype):
        return np.asarray(self.rng.integers(0, 2 if dtype == "?" else 100, shape)).astype(dtype)

    def test_npy_from_numpy(self):
        for shape, dtype, order, endian, version in itertools.product(
            SHAPES, NUMPY_DTYPES, "CF", "<>", (1, 2, 3)
        ):
            array = self.array(shape, dtype)
            with self.path.open("wb") as file:
                np.lib.format.write_array(file, array.astype(endian + dtype, order=order), (version, 0))
            np.testing.assert_array_equal(
                ct.to_torch(ct.call("load_npy", bytes(self.path))).numpy(), array, strict=True
            )

    def test_npy_to_numpy(self):
        for shape, dtype in itertools.product(SHAPES, NUMPY_DTYPES):
            array = self.array(shape, dtype).T
            ct.call("save_npy", bytes(self.path), ct.from_torch(torch.from_numpy(array)))
            np.testing.assert_array_equal(np.load(self.path), array, strict=True)

    def test_safetensors_both_ways(self):
        cases = itertools.product(SHAPES, ct.DTYPES[1:])
        tensors = {f'{dtype} "é" {shape}': torch.randint(0, 99, shape).to(dtype) for shape, dtype in cases}
        metadata = {"format": "pt", 'a\n"key"': "välue"}
        for contents in (tensors, {}):
            safetensors.torch.save_file(contents, self.path, metadata)
            archive = ct.call("load_safetensors", bytes(self.path))
            for name, tensor in contents.items():
                torch.testing.assert_close(
                    ct.to_torch(ct.call("archive_get", archive, name.encode())), tensor
                )
            self.path.unlink()
            ct.call("save_safetensors", bytes(self.path), archive)
            ct.call("archive_free", archive)
            torch.testing.assert_close(safetensors.torch.load_file(self.path), contents)
            self.assertEqual(safetensors.safe_open(self.path, "pt").metadata(), metadata)

    def printed(self, array):
        stream = C.c_void_p(libc.fopen(bytes(self.path), b"w"))
        ct.call("print", stream, ct.from_torch(torch.from_numpy(array)))
        libc.fclose(stream)
        return self.path.read_text()

    def test_printing(self):
        shapes = [*SHAPES, (40,), (3, 30), (2000,), (50, 50), (7, 20, 9)]
        for shape, dtype, scale in itertools.product(
            shapes, NUMPY_DTYPES, (1e-6, 0.01, 1, 50, 3e3, 1e7, 1e18, 1e120)
        ):
            values = np.asarray(
                (self.rng.uniform(1, 9, shape) * self.rng.choice([-1, 1], shape)).round(
                    self.rng.choice([0, 2, 20])
                )
                * scale
            )
            if self.rng.random() < 0.3 and values.size:
                values.flat[0] = self.rng.choice([np.nan, np.inf, -np.inf, 0, -0.0])
            with np.errstate(all="ignore"):
                array = values.astype(dtype)
            with self.subTest(dtype=dtype, scale=scale, shape=shape):
                self.assertEqual(self.printed(array), f"{array!s}\n")
