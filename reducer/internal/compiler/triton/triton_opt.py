"""Runs a pass pipeline as triton-opt does, with only Triton's Python package.

The package has no parser for pipelines, only a function that adds each pass.
So each function is tried on an empty pipeline, which then prints what it holds.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType

from triton._C import libtriton

Options = dict[str, str]
Value = bool | int | str
Adder = Callable[..., None]

PASS = re.compile(r"([\w.-]+)(?:\{([^{}]*)\})?\s*(?=[,)]|$)")


def passes_of(pipeline: str) -> list[tuple[str, Options]]:
    return [
        (name, dict(re.findall(r"([\w-]+)=(\S*)", options)))
        for name, options in PASS.findall(pipeline)
    ]


def adders(module: ModuleType) -> Iterator[Adder]:
    for member in vars(module).values():
        if isinstance(member, ModuleType):
            yield from adders(member)
        elif callable(member) and re.match(
            r"\w+\(arg0: [\w.]*pass_manager", member.__doc__ or ""
        ):
            yield member


def blank_arguments(add: Adder) -> list[Value]:
    types = re.findall(r"arg[1-9]: ([\w.]+)", add.__doc__ or "")
    blanks: dict[str, Value] = {"bool": False, "str": "none"}
    return [blanks.get(name, 0) for name in types]


class Passes:
    """The passes that this build of Triton can add, by their names in a pipeline."""

    def __init__(self, context: object) -> None:
        self.context = context
        self.by_name: dict[str, Adder] = {}
        for add in adders(libtriton):
            try:
                added = self.probe(add, blank_arguments(add))
            except TypeError:  # it takes more than numbers and text
                continue
            if len(added) == 1:
                self.by_name[added[0][0]] = add

    def probe(self, add: Adder, arguments: list[Value]) -> list[tuple[str, Options]]:
        manager = libtriton.ir.pass_manager(self.context)
        add(manager, *arguments)
        return passes_of(manager.get_pipeline_str())

    def options(self, add: Adder, arguments: list[Value]) -> Options:
        return self.probe(add, arguments)[0][1]

    def arguments(self, add: Adder, wanted: Options) -> list[Value]:
        """Changes one argument at a time, to see which option it sets."""
        blank = blank_arguments(add)
        before = self.options(add, blank)
        arguments = list(blank)
        for i, value in enumerate(blank):
            other = "other" if isinstance(value, str) else type(value)(1)
            after = self.options(add, [*blank[:i], other, *blank[i + 1 :]])
            for option in after:
                if after[option] == before.get(option):
                    continue
                if option not in wanted:
                    sys.exit(f"unsupported option: give a value for {option}")
                text = wanted[option]
                arguments[i] = text == "true" if value is False else type(value)(text)
        return arguments

    def add(self, manager: object, name: str, wanted: Options) -> None:
        if name not in self.by_name:
            sys.exit(f"unknown pass {name}: this Triton's Python package lacks it")
        add = self.by_name[name]
        arguments = self.arguments(add, wanted)
        for option, _ in wanted.items() - self.options(add, arguments).items():
            sys.exit(f"unsupported option {option} of {name}: it needs triton-opt")
        add(manager, *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("input")
    parser.add_argument("-o", default="-")
    parser.add_argument("--pass-pipeline", "-pass-pipeline", default="")
    parser.add_argument("--run-reproducer", "-run-reproducer", action="store_true")
    parser.add_argument("--split-input-file", "-split-input-file", action="store_true")
    args, flags = parser.parse_known_args()

    pipeline = args.pass_pipeline
    if args.run_reproducer:
        found = re.search(r'pipeline: "(.*)"', Path(args.input).read_text())
        if not found:
            sys.exit("unsupported option --run-reproducer: the input has no pipeline")
        pipeline = found[1]
    for flag in flags:
        name, _, options = flag.lstrip("-").partition("=")
        pipeline += f",{name}{{{options}}}"

    context = libtriton.ir.context()
    for part in vars(libtriton).values():
        if hasattr(part, "load_dialects"):
            part.load_dialects(context)
    manager = libtriton.ir.pass_manager(context)
    known = Passes(context)
    for name, wanted in passes_of(pipeline):
        known.add(manager, name, wanted)
    try:
        module = libtriton.ir.parse_mlir_module(args.input, context)
    except RuntimeError:
        sys.exit(f"Triton cannot parse {args.input}")
    try:
        manager.run(module, "pipeline")
    except RuntimeError:  # the pass manager has said why
        sys.exit(1)
    if args.o == "-":
        print(module.str_nodebug())
    else:
        Path(args.o).write_text(module.str_nodebug())


if __name__ == "__main__":
    main()
