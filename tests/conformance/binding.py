"""cotan and its op table through ctypes. Tensors cross to and from PyTorch by DLPack."""

import ctypes as C
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

BUILD = Path(__file__).parents[2] / "build"
Handle = C.c_void_p
NONE = 1

# In the order of ct_dtype.
DTYPES = [
    *(None, torch.bool, torch.uint8, torch.int8, torch.uint16, torch.int16, torch.uint32, torch.int32),
    *(torch.uint64, torch.int64, torch.float16, torch.bfloat16, torch.float32, torch.float64),
]


class Dims(C.Structure):
    _fields_ = [("count", C.c_int), ("at", C.c_int64 * 8)]


class Row(C.Structure):
    """The start of an OpRow."""

    _fields_ = [
        *((name, C.c_char_p) for name in ("name", "inputs", "source", "torch")),
        *(("takes", C.c_int), ("gives", C.c_int), ("broadcasts", C.c_bool)),
        ("call", C.CFUNCTYPE(Handle, C.c_void_p, C.c_int)),
    ]


class CotanError(Exception):
    pass


library = C.CDLL(str(BUILD / "libcotan.so"))
table = C.CDLL(str(BUILD / "tests" / "libop_table.so"))
table.op_row.restype = C.POINTER(Row)
table.row_takes.restype = C.c_bool
library.ct_error.restype = C.c_char_p
library.ct_scope_open.restype = C.c_uint64
C.pythonapi.PyCapsule_New.restype = C.py_object
C.pythonapi.PyCapsule_GetPointer.restype = C.c_void_p
UNUSED_CAPSULE, USED_CAPSULE = b"dltensor", b"used_dltensor"


def check() -> None:
    if library.ct_error_code():
        message = library.ct_error().decode()
        library.ct_error_clear()
        raise CotanError(message)


def call(name: str, *arguments: Any, returns: Any = Handle) -> Any:
    function = getattr(library, f"ct_{name}")
    function.restype = returns
    result = function(*arguments)
    check()
    return Handle(result) if returns is Handle else result


@contextmanager
def scope() -> Iterator[None]:
    opened = library.ct_scope_open()
    try:
        yield
    finally:
        library.ct_scope_close(C.c_uint64(opened))


def dims(sizes: Sequence[int]) -> Dims:
    return Dims(len(sizes), (C.c_int64 * 8)(*sizes))


def handles(tensors: Sequence[Handle]) -> Any:
    return (Handle * len(tensors))(*tensors)


def from_torch(tensor: Any) -> Handle:
    capsule = C.py_object(torch.utils.dlpack.to_dlpack(tensor.detach()))
    handle: Handle = call("from_dlpack", Handle(C.pythonapi.PyCapsule_GetPointer(capsule, UNUSED_CAPSULE)))
    C.pythonapi.PyCapsule_SetName(capsule, USED_CAPSULE)
    return handle


def to_torch(handle: Handle) -> Any:
    """Row-major, since PyTorch has no negative strides."""
    managed = call("to_dlpack", call("contiguous", handle))
    return torch.from_dlpack(C.pythonapi.PyCapsule_New(managed, UNUSED_CAPSULE, None))


def rows() -> list[Row]:
    found: list[Row] = []
    while pointer := table.op_row(len(found)):
        found.append(pointer.contents)
    return found


def takes(row: Row, dtype: Any) -> bool:
    return bool(table.row_takes(C.byref(row), DTYPES.index(dtype)))


def make_inputs(row: Row, shapes: Sequence[Sequence[int]], dim: int, dtype: Any) -> list[Any]:
    made = (Handle * len(row.inputs))()
    with scope():
        table.make_inputs(C.byref(row), (Dims * 3)(*map(dims, shapes)), dim, DTYPES.index(dtype), made)
        return [to_torch(Handle(handle)).clone() for handle in made]


def apply(row: Row, inputs: Sequence[Handle], dim: int) -> Handle:
    result = Handle(row.call(handles(inputs), dim))
    check()
    return result
