"""Python runs this at start-up, as `gpu-reduce record` has put its folder first on the path."""

import importlib
import os
import sys

if sys.version_info >= (3, 10):  # noqa: UP036 - the program may start any Python
    import gpu_reduce_hook

    gpu_reduce_hook.install()

# The installation may have a module of this name too, which this one hides.
sys.path.remove(os.path.dirname(__file__))
_ours = sys.modules.pop(__name__)
try:
    importlib.import_module(__name__)
except ImportError:
    sys.modules[__name__] = _ours
