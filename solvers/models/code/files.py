"""Running a .py file, to take a problem from its variables. They have the names of scipy's arguments."""

import builtins
import inspect
import sys
import traceback
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from ...core.errors import InputError
from ...core.phrases import listed
from ...core.spec import Spec
from .arguments import curve_spec, function_spec

BUNDLED = {f"example:{path.stem}": path for path in Path(__file__).with_name("examples").glob("[!_]*.py")}
ROOT = Path(__file__).resolve().parents[3]
PACKAGES = ("datasets", "gui", "solvers")  # Run through main.py, ours have taken these names.


def split(target: str) -> tuple[Path, str]:
    """FILE.py or FILE.py:NAME."""
    file, colon, name = target.rpartition(":")
    return (Path(file), name) if colon and name.isidentifier() else (Path(target), "")


def named_file(spec: Spec) -> Path | None:
    path = split(spec.formula)[0]
    return path if spec.model.casefold() == "python" and path.suffix.lower() == ".py" else None


def run_file(target: str) -> Spec:
    """This runs the user's code, so it is only for a user who has asked for just that."""
    path, name = split(target)
    if not (path.is_file() and path.suffix.lower() == ".py"):
        raise InputError(f"There is no Python file called {path}.")
    path = path.resolve()
    scope = _executed(path)
    own = [key for key, value in scope.items() if inspect.isfunction(value) and value.__globals__ is scope]
    own = [key for key in own if key not in ("jac", "hess", "main")]
    if not name and (likely := [key for key in own if key in ("fun", "f")] or own) and len(likely) == 1:
        [name] = likely
    if not callable(function := scope.get(name)):
        choice = f"It has {listed(own, 12)}." if own else "It defines none."
        raise InputError(f"Say which function of {path.name} to use, as in {path.name}:NAME. {choice}")
    if "xdata" in scope and "ydata" in scope:
        return curve_spec(function, scope, f"{path}:{name}")
    if "x0" in scope or "names" in scope:
        return function_spec(function, scope, f"{path}:{name}")
    raise InputError(f"{path.name} must set a start x0 for {name}; or xdata and ydata, if it is a curve.")


def _executed(path: Path) -> dict[str, Any]:
    """As an import would, so that a block under `if __name__ == "__main__"` is left alone."""
    scope: dict[str, Any] = {"__name__": __name__, "__file__": str(path)}
    scope["__builtins__"] = _builtins_for(path.parent)
    sys.path.insert(0, str(path.parent))
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), scope)
    except (Exception, SystemExit) as error:
        frames = error.__traceback__ and error.__traceback__.tb_next
        told = "".join(traceback.format_exception(type(error), error, frames)).rstrip()
        raise InputError(f"{path.name} failed when it was run.\n{told}") from error
    finally:
        sys.path.remove(str(path.parent))
    sys.path.append(str(path.parent))  # It may import its neighbours later, but must not hide our libraries.
    return scope


@cache
def _builtins_for(folder: Path) -> dict[str, Any]:
    """If the user has a `datasets` of their own, say, their code gets an import statement that finds it.

    That one imports the folder's modules into a private package, so nobody else's imports change.
    """
    package = ModuleType(alias := f"_beside_{abs(hash(folder))}")
    package.__path__ = [place for place in (str(folder), *sys.path) if Path(place).resolve() != ROOT]
    hidden = [name for name in PACKAGES if PathFinder.find_spec(name, package.__path__)]
    if not (hidden and __name__.startswith(PACKAGES)):
        return vars(builtins)

    def theirs(name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        top = name.partition(".")[0]
        beside = top not in sys.modules and getattr(PathFinder.find_spec(top, [str(folder)]), "origin", None)
        if level or not (top in hidden or beside):
            return builtins.__import__(name, scope, local, fromlist, level)
        module = builtins.__import__(f"{alias}.{name}", scope, local, fromlist)
        return module if fromlist else getattr(module, top)

    class Importer(SourceFileLoader):
        @classmethod
        def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            spec = PathFinder.find_spec(name, path) if name.startswith(f"{alias}.") else None
            if spec and isinstance(spec.loader, SourceFileLoader):
                spec.loader = cls(name, spec.loader.path)
            return spec

        def exec_module(self, module: ModuleType) -> None:
            vars(module)["__builtins__"] = _builtins_for(folder)
            super().exec_module(module)

    sys.modules[alias] = package
    sys.meta_path.insert(0, Importer)
    return vars(builtins) | {"__import__": theirs}
