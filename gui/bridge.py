"""Lets the window be imported as `newtonscope.gui`, beside a user's own `datasets`, `solvers` or `gui`.

Its modules say `import solvers`, which suits a checkout. Under the package's name each of them gets an import
statement of its own, for which those words mean `newtonscope.solvers`. Nobody else's imports change.
"""

import builtins
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

ROOT = __name__.removesuffix(".gui.bridge")
SIBLINGS = ("solvers", "datasets")


def _import(name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
    if level or (top := name.partition(".")[0]) not in SIBLINGS:
        return builtins.__import__(name, scope, local, fromlist, level)
    module = builtins.__import__(f"{ROOT}.{name}", scope, local, fromlist)
    return module if fromlist else getattr(module, top)


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{ROOT}.gui.") else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder())
