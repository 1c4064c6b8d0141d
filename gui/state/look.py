"""How the fit is drawn, on the screen and for a paper. It is kept in the document's `view`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from solvers import InputError
from solvers.core.spec import number

SCALES = {"auto": "automatic", "linear": "linear", "log": "logarithmic"}
POINTS = {"all": "every point", "sd": "mean ± SD", "sem": "mean ± SEM"}
BANDS = {"confidence": "95% confidence", "prediction": "95% prediction", "none": "none"}
MOST_PIXELS = 100_000_000
MM_PER_INCH = 25.4


def _setting(default: Any, label: str, **rule: Any) -> Any:
    return field(default=default, metadata={"label": label, **rule})


@dataclass(frozen=True)
class Look:
    """The form and the command line's flags are made from these fields. Values may be given as text."""

    page: str = _setting("", "Chart")  # For a model that has several.
    x: str = _setting("", "X column")
    x_title: str = _setting("", "X title")
    x_scale: str = _setting("auto", "X scale", choices=SCALES)
    x_min: float | None = _setting(None, "X from")
    x_max: float | None = _setting(None, "X to")
    y_title: str = _setting("", "Y title")
    y_scale: str = _setting("auto", "Y scale", choices=SCALES)
    y_min: float | None = _setting(None, "Y from")
    y_max: float | None = _setting(None, "Y to")
    title: str = _setting("", "Title")
    points: str = _setting("all", "Data", choices=POINTS)
    band: str = _setting("confidence", "Band", choices=BANDS)
    residuals: bool = _setting(False, "Residuals")
    compared: bool = _setting(False, "Compared model")
    legend: bool = _setting(True, "Legend")
    width: float = _setting(89.0, "Width in mm", within=(30, 500))  # One column of most journals.
    height: float = _setting(67.0, "Height in mm", within=(30, 500))
    text_size: float = _setting(8.0, "Text in points", within=(4, 36))
    dpi: float = _setting(600.0, "PNG dots per inch", within=(50, 2400))

    def __post_init__(self) -> None:
        for entry in fields(self):
            value, rule, default = getattr(self, entry.name), entry.metadata, entry.default
            what = f"The figure's {entry.name}"
            if value is None or value == "":
                value = default
            elif isinstance(default, bool) and isinstance(value, str):
                value = {"yes": True, "no": False}.get(value.lower(), value)
            elif not isinstance(default, str | bool):
                value = number(value, what)
            if isinstance(default, str | bool) and not isinstance(value, type(default)):
                kind = "text" if isinstance(default, str) else "yes or no"
                raise InputError(f"{what} must be {kind}, not {value!r}.")
            if "choices" in rule and value not in rule["choices"]:
                raise InputError(f"{what} must be one of {', '.join(rule['choices'])}, not {value!r}.")
            if (ends := rule.get("within")) and not ends[0] <= value <= ends[1]:
                raise InputError(f"{what} must be from {ends[0]} to {ends[1]}, not {value:g}.")
            object.__setattr__(self, entry.name, value)

    @classmethod
    def of(cls, view: Mapping[str, Any]) -> Look:
        """Settings that a later version has added are passed over."""
        stored = view.get("figure", {})
        if not isinstance(stored, dict):
            raise InputError("The figure's settings are damaged. Open a backup, or load the data again.")
        return cls(**{entry.name: stored[entry.name] for entry in fields(cls) if entry.name in stored})

    def changed(self, **settings: Any) -> Look:
        known = [entry.name for entry in fields(self)]
        if unknown := [name for name in settings if name not in known]:
            raise InputError(f"A figure has no setting {unknown[0]!r}. It has {', '.join(known)}.")
        return replace(self, **settings)

    def stored_in(self, view: Mapping[str, Any]) -> dict[str, Any]:
        usual = asdict(Look())
        own = {name: value for name, value in asdict(self).items() if value != usual[name]}
        return {key: kept for key, kept in {**view, "figure": own}.items() if kept}

    @property
    def pixels(self) -> tuple[int, int]:
        width, height = (round(side / MM_PER_INCH * self.dpi) for side in (self.width, self.height))
        if width * height > MOST_PIXELS:
            raise InputError(
                f"{width:,} by {height:,} pixels is past the limit of {MOST_PIXELS:,} in all. "
                "Lower the dots per inch, or save a PDF."
            )
        return width, height
