"""Writes a kernel and its call as Python again, for repro.py."""

from __future__ import annotations

import ast
import functools
import math
from collections.abc import Mapping
from types import ModuleType

import triton.language as tl
from triton.runtime.jit import JITCallable

from .arguments import Signature, Unmodelled

_LIBRARIES = ("triton.", "torch.")


class _Program:
    """Functions, with the imports and constants that they use."""

    def __init__(self) -> None:
        self.imports = {"import torch", "import triton"}
        self.definitions: list[str] = []
        self.bound: dict[str, object] = {}

    def bind(self, name: str, value: object) -> None:
        if name in self.bound:
            if self.bound[name] is not value:
                raise Unmodelled(f"two things are called {name}")
            return
        self.bound[name] = value
        own_name, module = getattr(value, "__name__", ""), getattr(value, "__module__", None) or ""
        alias = "" if own_name == name else f" as {name}"
        if isinstance(value, ModuleType):
            self.imports.add(f"import {own_name}{alias}")
        elif own_name and module.startswith(_LIBRARIES) and not module.startswith("torch._inductor.runtime.compile_tasks"):
            self.imports.add(f"from {module} import {own_name}{alias}")
        elif isinstance(value, JITCallable) and own_name == name:
            self.define(value)
        else:
            self.definitions.append(f"{name} = {self.literal(value)}\n")

    def define(self, function: JITCallable) -> None:
        scope = function.get_capture_scope()
        nodes = list(ast.walk(ast.parse(function.src)))
        local = {n.arg for n in nodes if isinstance(n, ast.arg)}
        local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        for node in nodes:
            if isinstance(node, ast.Name) and node.id in scope and node.id not in local:
                self.bind(node.id, scope[node.id])
        decorator = "triton.jit"
        if not hasattr(function, "is_gluon"):
            decorator = "triton.constexpr_function"
        elif function.is_gluon():
            decorator = "gluon.jit"
            self.imports.add("from triton.experimental import gluon")
        options = [f"{key}={getattr(function, key)!r}" for key in ("do_not_specialize", "noinline") if getattr(function, key, None)]
        self.definitions.append(f"@{decorator}{'(' + ', '.join(options) + ')' if options else ''}\n{function.src}")

    def literal(self, value: object) -> str:
        if isinstance(value, tl.constexpr):
            return f"triton.language.constexpr({self.literal(value.value)})"
        if isinstance(value, float) and not math.isfinite(value):
            return f'float("{value}")'
        if value is None or type(value) in (bool, int, float, str, tl.dtype):
            return repr(value)
        if isinstance(value, JITCallable):
            self.bind(value.__name__, value)
            return str(value.__name__)
        if type(value) is tuple:
            return "(" + "".join(self.literal(member) + ", " for member in value).rstrip() + ")"
        raise Unmodelled(f"a {type(value).__name__} has no literal")

    def argument(self, name: str, kind: Signature, value: object) -> str:
        if isinstance(kind, tuple) and type(value) is tuple:
            return "(" + "".join(self.argument(f"{name}_{i}", kind[i], v) + ", " for i, v in enumerate(value)).rstrip() + ")"
        if isinstance(kind, str) and kind.startswith("*"):
            return name
        return self.literal(value)

    def text(self) -> str:
        return "\n\n".join(["".join(line + "\n" for line in sorted(self.imports)), *self.definitions])


@functools.cache
def _defining(function: JITCallable) -> _Program:
    program = _Program()
    program.bind(function.__name__, function)
    return program


def call_of(function: JITCallable, signature: Mapping[str, Signature], values: Mapping[str, object]) -> tuple[str, list[str]]:
    """Returns the source that defines a function, and the arguments of a call."""
    program = _defining(function)
    arguments = [f"{name}={program.argument(name, signature[name], value)}" for name, value in values.items()]
    for position, name in enumerate(values):
        if arguments[position] != f"{name}={name}":
            break
        arguments[position] = name
    return program.text(), arguments
