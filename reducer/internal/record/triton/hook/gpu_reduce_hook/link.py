"""The connection to the recorder. protocol.go describes the conversation, and has the same types."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import socket
import threading
from typing import TypedDict


class Range(TypedDict):
    offset: int
    size: int


class TensorMap(TypedDict):
    address: int
    element_type: int
    element_bytes: int
    swizzle: int
    fills_nan: bool
    shape: list[int]
    strides: list[int]
    box: list[int]


class Argument(TypedDict, total=False):
    name: str
    bits: int
    dtype: str
    shape: list[int]
    strides: list[int]
    tensor_map: TensorMap


class Line(TypedDict):
    directory: str
    file: str
    line: int
    function: str


class Call(TypedDict):
    function: str
    arguments: str
    source: str
    arch: str


class Request(TypedDict, total=False):
    hash: str
    module: str
    kernel: str
    cpu: str
    grid: list[int]
    threads: int
    cluster: int
    shared_bytes: int
    scratch_bytes: int
    cooperative: bool
    arguments: list[Argument]
    storages: list[Range]
    at: Line
    call: Call
    obstacle: str


class Outcome(TypedDict, total=False):
    wanted: bool
    error: str
    skips: bool
    printed: str
    changes: list[Range]


def memory(address: int, size: int) -> memoryview:
    return memoryview((ctypes.c_char * size).from_address(address)).cast("B")


class Link:
    def __init__(self, pid: int) -> None:
        self.lock = threading.Lock()
        self.modules: set[str] = set()  # the hashes of those that were sent
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(os.environ["GPU_REDUCE_TRITON"])
        self.reader = self.socket.makefile("rb")
        self.socket.sendall(b"%d\n" % pid)
        self.receive()

    def send(self, message: Request | Outcome) -> None:
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> Outcome:
        line = self.reader.readline()
        if not line:
            raise RuntimeError("gpu-reduce has stopped recording")
        outcome: Outcome = json.loads(line)
        for change in outcome.get("changes", []):
            self.reader.readinto(memory(change["offset"], change["size"]))
        return outcome


_of_process = functools.cache(Link)


def current() -> Link:
    """A forked child gets a connection of its own."""
    return _of_process(os.getpid())


def drop() -> None:
    """Hangs up in the middle of a conversation, which cannot be taken up again."""
    current().socket.shutdown(socket.SHUT_RDWR)
    _of_process.cache_clear()
