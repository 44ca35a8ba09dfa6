"""Compiles a .ttir, .ttgir or .llir file with Triton, from that stage to the binary."""

import argparse
import ast
import re
import sys
from collections.abc import Callable
from pathlib import Path

import triton
from triton._C import libtriton
from triton.backends.compiler import GPUTarget, Language


def target_of(name: str | None, text: str) -> GPUTarget:
    in_module = re.search(r'ttg\.target = "(.*?)"', text)
    if name is None and in_module:
        name = in_module[1]
    if name is None:
        try:
            return triton.runtime.driver.active.get_current_target()
        except RuntimeError:
            sys.exit(
                "unable to get target: there is no GPU, and the input names none; "
                "add -- triton-compile --target=cuda:90, or --target=hip:gfx942"
            )
    if re.fullmatch(r"cuda:\d+", name):
        return GPUTarget("cuda", int(name[5:]), 32)
    if name.startswith("hip:gfx"):
        return GPUTarget("hip", name[4:], 64 if name.startswith("hip:gfx9") else 32)
    sys.exit(f"unable to get target {name}: write it as cuda:90 or hip:gfx942")


def value_of(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Any other --NAME=VALUE is an option of the back end, as --num-warps=8.",
        allow_abbrev=False,
    )
    parser.add_argument("input", type=Path)
    parser.add_argument("--target", help="such as cuda:90 or hip:gfx942")
    args, flags = parser.parse_known_args()

    module = args.input.read_text()
    target = target_of(args.target, module)
    backend = triton.compiler.make_backend(target)
    given = {
        name.replace("-", "_"): value_of(value)
        for name, value in re.findall(r'"ttg\.(num-warps|num-ctas)" = (\d+)', module)
    }
    for flag in flags:
        name, _, value = flag.lstrip("-").partition("=")
        given[name.replace("-", "_")] = value_of(value)
    options = backend.parse_options(given)
    for name in given.keys() - vars(options).keys():
        sys.exit(f"unsupported option {name}: the {target.backend} back end has none")

    stages: dict[str, Callable[[object, object], object]] = {}
    backend.add_stages(stages, options, Language.TRITON)
    stage = args.input.suffix[1:]
    if stage not in ("ttir", "ttgir", "llir"):
        sys.exit(f"unsupported option {args.input}: name it .ttir, .ttgir or .llir")
    context = libtriton.ir.context()
    libtriton.llvm.init_targets()
    if stage != "llir":
        libtriton.ir.load_dialects(context)
        backend.load_dialects(context)
        try:
            module = libtriton.ir.parse_mlir_module(str(args.input), context)
        except RuntimeError:
            sys.exit(f"Triton cannot parse {args.input}")
        module.context = context
    metadata = {"target": target, **vars(options)}
    for later in list(stages)[list(stages).index(stage) + 1 :]:
        module = stages[later](module, metadata)


if __name__ == "__main__":
    main()
