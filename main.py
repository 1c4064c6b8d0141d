"""Newtonscope's command line. Everything heavy is imported only once it is needed."""

import argparse
import atexit
import gc
import io
import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

lazy from pandas import DataFrame

lazy from datasets import (
    EXAMPLES,
    FileError,
    Reading,
    add_reading_flags,
    check_output,
    read_table,
    write_file,
)
lazy from gui.app.launch import has_display, start_qt
lazy from gui.app.session import Appearance, interact, take_screenshot
lazy from gui.export.figure import writer_for
lazy from gui.export.report import report
lazy from gui.export.sharing import as_csv
lazy from gui.state.opening import VIEWS, Request, example_named, open_document
lazy from solvers import CURVES, METHODS, MODELS, InputError, Spec, fit_spec, propose, pruned, with_curve
lazy from solvers.answers import TABLES
lazy from solvers.core.spec import TEXTS, flag
lazy from solvers.models import model_named

COMMANDS = """\
commands:
  newtonscope [FILE] [options]      open the window on that problem and run it
  newtonscope fit [FILE] [options]  the same run and diagnosis in the terminal
  newtonscope examples              list the examples
  newtonscope curves                list the named curves
"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"newtonscope: error: {message}. See {self.prog} --help.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    spare_cores()
    atexit.register(gc.freeze)  # A last collection of garbage would take a tenth of a small fit's time.

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if arguments is None else arguments)
    try:
        if words[:1] == ["examples"]:
            return list_examples()
        if words[:1] == ["curves"]:
            return list_curves()
        if words[:1] == ["fit"]:
            return fit(parse(words[1:], window=False))
        return open_window(parse(words, window=True))
    except (InputError, FileError) as error:
        print(f"newtonscope: error: {error}", file=sys.stderr)
    except MemoryError:
        print(
            "newtonscope: error: This passes the limit of the memory here. Use fewer rows or terms.",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or it fails again, at exit.
        if isinstance(error, BrokenPipeError):  # As under `| head`.
            return 141
        print(f"newtonscope: error: {error.filename or 'Cannot write'}: {error.strerror}.", file=sys.stderr)
    return 2


def spare_cores() -> None:
    """Before numpy loads. Given every core, BLAS's threads starve the window and stall on any other work.

    They spin while they wait. Our own threads sleep, and so may have all the cores.
    """
    half = str(max(1, (os.cpu_count() or 1) // 2))
    for library in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(library, os.environ.get("OMP_NUM_THREADS", half))


def parse(words: list[str], window: bool) -> argparse.Namespace:
    parser = Parser(
        "newtonscope" if window else "newtonscope fit",
        usage="%(prog)s [FILE] [options]",
        description="Watch Newton's method fit your model, and learn why when it fails.",
        epilog=COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a table, or a .nscope project")
    add = parser.add_argument_group("the problem").add_argument
    add("--example", metavar="NAME", help="a bundled problem; other options override its settings")
    add("--python", metavar="FILE.py[:NAME]", help="run that file, and fit the function in it")
    add("--fresh", action="store_true", help="take only the data from the example or project")
    add("--model", help=", ".join(MODELS))
    add("--formula", help='such as "y ~ x + g" or "y ~ a*exp(b*x)"')
    add("--curve", metavar="NAME[:N]", help='a named curve, on the columns of a formula such as "y ~ x"')
    add("--method", help=", ".join(["auto", *METHODS]))
    add("--start", action="append", default=[], metavar="NAME=VALUE", help="others start automatically")
    add("--fix", action="append", default=[], metavar="NAME=VALUE", help="hold a parameter at a value")
    add("--bound", action="append", default=[], metavar="NAME=LOW:HIGH", help="either side may be empty")
    add(
        "--exclude",
        action="append",
        metavar="ROWS",
        help="leave out these rows, counted from 1, such as 3,17",
    )
    add("--where", metavar="CONDITION", help="use only the rows that meet it, such as 'dose > 0'")
    add("--max-iter", metavar="N", help="the iteration limit")
    add("--tol", help="stop when the next step is this small, relative to the fit, such as 1e-10")
    add("--seed", metavar="N", help="of the search for starts")

    add = parser.add_argument_group("further answers").add_argument
    add("--by", metavar="COLUMN", help="a separate fit for each level")
    add("--against", metavar="FORMULA", help="compare with this model, on the same rows")
    add("--predict", type=Path, metavar="TABLE", help="the response at these rows")
    add("--invert", type=Path, metavar="TABLE", help="the x at which the curve gives each of these responses")
    add("--robust", action="store_true", default=None, help="standard errors that allow for unequal scatter")

    add = parser.add_argument_group("options of some models").add_argument
    for option in {
        option.name: option for model in reversed(MODELS.values()) for option in model.options
    }.values():
        users = ", ".join(
            name for name, model in MODELS.items() if option.name in (o.name for o in model.options)
        )
        choices = f": {', '.join(option.choices)}" if option.choices else ""
        kind: dict[str, Any] = (
            {"action": "store_true"} if option.kind == "switch" else {"metavar": option.kind.upper()}
        )
        add(flag(option.name), default=None, help=f"{option.help}{choices} ({users})", **kind)
    add_reading_flags(parser)

    add = parser.add_argument_group("output").add_argument
    if window:
        add("--screenshot", type=Path, metavar="OUT.png", help="save the finished window and exit")
        add("--view", choices=VIEWS, help="the tab to show")
        add("--theme", choices=("light", "dark"), help="by default, the system's")
        add("--size", type=window_size, metavar="WxH", help="of the window, such as 1366x768")
    else:
        add("--json", action="store_true", help="print the result as JSON")
        add("--trace", type=Path, metavar="OUT.csv", help="write one row per iterate")
        add(
            "--csv",
            action="append",
            default=[],
            type=csv_output,
            metavar="WHAT=OUT.csv",
            help=f"write a table: {', '.join(TABLES)}",
        )
        add("--save", type=Path, metavar="OUT.nscope", help="write the project")
        add("--report", type=Path, metavar="OUT.html", help="write a self-contained report")
        add("--figure", type=Path, metavar="OUT.pdf", help="write a figure for a paper: .pdf, .svg or .png")
        add(
            "--look",
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="of the figure, such as width=120",
        )

    # argparse would take a formula such as -x^2 for a flag.
    for index in reversed(range(len(words) - 1)):
        if words[index] in ("--formula", "--against", "--cumulant") and not words[index + 1].startswith("--"):
            words[index : index + 2] = ["=".join(words[index : index + 2])]
    flags = parser.parse_args(words)
    if flags.file and flags.example:
        parser.error("give a file or --example, not both")
    outputs = [path.resolve() for path in (*outputs_of(flags), getattr(flags, "save", None)) if path]
    if len(set(outputs)) < len(outputs):
        parser.error("two outputs name the same file; give each its own")
    return flags


def outputs_of(flags: argparse.Namespace) -> list[Path]:
    """All but a saved project, which may replace the one that was read."""
    named = (getattr(flags, name, None) for name in ("trace", "report", "figure"))
    return [*filter(None, named), *(path for _, path in getattr(flags, "csv", ()))]


def csv_output(text: str) -> tuple[str, Path]:
    what, _, path = text.partition("=")
    if what not in TABLES or not path:
        raise argparse.ArgumentTypeError(f"write WHAT=OUT.csv, where WHAT is one of {', '.join(TABLES)}")
    return what, Path(path)


def window_size(text: str) -> tuple[int, int]:
    width, height = map(int, text.lower().split("x"))
    return width, height


def edited(flags: argparse.Namespace, spec: Spec | None, frame: DataFrame | None) -> Spec:
    """The flags laid over an example's or project's spec, or over a proposal for the table."""

    def pairs(name: str, form: str) -> dict[str, Any]:
        for setting in getattr(flags, name):
            if "=" not in setting:
                raise InputError(f"--{name} {setting} lacks '='. Write it as --{name} {form}.")
        return {key.strip(): value for key, _, value in (s.rpartition("=") for s in getattr(flags, name))}

    if flags.exclude and frame is None:
        raise InputError("--exclude names rows of a table, but there is none. Leave it out.")
    model, formula = flags.model and model_named(flags.model).name, flags.formula
    if flags.curve:
        spec = spec if spec and spec.model == "nonlinear" else propose(frame, "nonlinear")
        spec = with_curve(replace(spec, formula=formula or spec.formula), flags.curve, frame)
    elif spec is None and formula is None:
        spec = propose(frame, model)
    elif spec is None:
        if not model and frame is not None:
            raise InputError(f"Say which model the formula is for, with --model: {', '.join(MODELS)}.")
        spec = Spec(model or "function", formula)
    elif model not in (None, spec.model) or formula not in (None, spec.formula):
        kept = {option.name for option in MODELS[model or model_named(spec.model).name].options}
        options = {name: value for name, value in spec.options.items() if name in kept}
        spec = replace(spec, model=model or spec.model, formula=formula or spec.formula, options=options)
        spec = pruned(spec, frame)

    bounds = {name: text.split(":") for name, text in pairs("bound", "NAME=LOW:HIGH").items()}
    for name, sides in bounds.items():
        if len(sides) != 2:
            raise InputError(
                f"The bound of {name} needs one ':', as in {name}=0:1 or {name}=0: for no upper one."
            )
    names = {option.name for entry in MODELS.values() for option in entry.options}
    given = {name: value for name, value in vars(flags).items() if value is not None}
    return Spec.from_dict(
        spec.to_dict()
        | {
            name: given[name]
            for name in ("method", "max_iter", "tol", "seed", *TEXTS, "robust")
            if name in given
        }
        | {name: read_table(given[name]) for name in ("predict", "invert") if name in given}
        | {
            "options": {**spec.options, **{name: given[name] for name in sorted(names & given.keys())}},
            "start": {**spec.start, **pairs("start", "NAME=VALUE")},
            "fix": {**spec.fix, **pairs("fix", "NAME=VALUE")},
            "bound": {**spec.bound, **bounds},
            "exclude": ",".join(flags.exclude).replace(",", " ").split() if flags.exclude else spec.exclude,
        }
    )


def requested(flags: argparse.Namespace) -> Request:

    def edit(spec: Spec | None, frame: DataFrame | None) -> Spec:
        return edited(flags, None if flags.fresh else spec, frame)

    new_rows = tuple(path.absolute() for path in (flags.predict, flags.invert) if path)
    example = flags.example and example_named(flags.example).name
    return Request(
        flags.file,
        example,
        python=flags.python,
        reading=Reading.from_flags(flags),
        edit=edit,
        also_read=new_rows,
    )


def table_arguments(request: Request) -> list[str]:
    """Those that name the table alone, to which a remedy adds its own."""
    if request.python:
        return [f"--python={request.python}"]
    if request.file is None:
        words = ["--example", request.example, "--fresh"] if request.example else []
    else:
        name = f".{os.sep}{request.file}" if str(request.file).startswith("-") else str(request.file)
        words = [name, "--fresh"] if request.project else [name]
    return [*words, *request.reading.arguments()]


def look_setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--look {text} lacks '='. Write it as --look NAME=VALUE.")
    return name.strip().replace("-", "_"), value


def fit(flags: argparse.Namespace) -> int:
    if not (flags.file or flags.example or flags.python) and flags.formula is None:
        raise InputError("There is nothing to fit. Give a file, --example NAME, or --formula for a function.")
    request = requested(flags)
    document = open_document(request).restyled(**dict(map(look_setting, flags.look)))
    if request.project and document.code and not flags.python:
        raise InputError(
            f"This project names {document.code}, and never runs code by itself. {document.saved_run} "
            f"If you trust that file, add --python {document.spec.formula}"
        )
    inputs = document.inputs(request.project)
    for path in outputs_of(flags):  # Before the fit, and before any is written.
        check_output(path, inputs)
    if flags.report or flags.figure:
        start_qt(offscreen=True)
    if flags.figure:
        draw = writer_for(flags.figure)
    source = table_arguments(request) if document.table or flags.python else []
    try:
        result = fit_spec(document.frame, document.spec, source=source, progress=show_progress)
    finally:
        show_progress("")
    tables = [(path, as_csv(what, result)) for what, path in flags.csv]
    if flags.save:
        replace(document, spec=result.run.spec).save(flags.save, request.project, result)
    if flags.trace:
        write_file(flags.trace, as_csv("iterates", result), inputs)
    for path, table in tables:
        write_file(path, table, inputs)
    if flags.report:
        write_file(flags.report, report(result, document.table, document.look), inputs)
    if flags.figure:
        write_file(flags.figure, draw(result, document.look), inputs)
    print(json.dumps(result.to_dict(), indent=2, allow_nan=False) if flags.json else result, flush=True)
    return int(result.verdict != "converged")


def show_progress(news: str) -> None:
    """On a terminal's last line, over the news before."""
    if sys.stderr.isatty():
        width = min(shutil.get_terminal_size().columns - 1, 80)
        print(f"{news:{width}.{width}}", end="\r", file=sys.stderr, flush=True)


def open_window(flags: argparse.Namespace) -> int:
    if not (
        flags.example
        or flags.file
        or flags.python
        or flags.formula
        or flags.model in ("function", "equation")
    ):
        flags.example = "crabs"
    request = requested(flags)
    start_qt(offscreen=bool(flags.screenshot) and not (flags.view == "3d" and has_display()))

    appearance = Appearance(flags.view, flags.size, flags.theme)
    if flags.screenshot:
        return take_screenshot(request, appearance, flags.screenshot)
    return interact(request, appearance)


def list_examples() -> int:
    width = max(map(len, EXAMPLES))
    for group in dict.fromkeys(example.group for example in EXAMPLES.values()):
        members = (example for example in EXAMPLES.values() if example.group == group)
        print(group, *(f"  {example.name:{width}}  {example.title}" for example in members), "", sep="\n")
    print("Open one with: newtonscope --example NAME", flush=True)
    return 0


def list_curves() -> int:
    width = max(map(len, CURVES)) + 2
    for field in dict.fromkeys(curve.field for curve in CURVES.values()):
        members = (curve for curve in CURVES.values() if curve.field == field)
        print(field, *(f"  {c.name + ':N' * c.repeats:{width}}  {c.summary}" for c in members), "", sep="\n")
    print('Fit one with: newtonscope fit FILE --curve NAME --formula "y ~ x"', flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
