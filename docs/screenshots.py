"""Remakes the manual's pictures from the real window: python docs/screenshots.py"""

import subprocess
import sys
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
ENZYME = ["datasets/examples/data/puromycin_treated.csv", "--model", "nonlinear"]
DOSES = ["datasets/examples/data/synthetic_dose_response.csv", "--stack", "Dose (nM)", "--model", "nonlinear"]
DOSES += ["--formula", "response ~ bottom + (top - bottom)/(1 + (EC50[group]/`Dose (nM)`)^hill[group])"]
DOSES += ["--bound", "hill=0:"]
PICTURES = {
    "crabs": ["--example", "crabs"],
    "cycle": ["--example", "cycle"],
    "enzyme": [*ENZYME, "--formula", "rate ~ Vmax*conc/(Km + conc)", "--view", "fit"],
    "separation": ["--example", "separation"],
}


def photograph(arguments: list[str], path: Path) -> None:
    options = ["--theme", "light", "--size", "1366x768", "--screenshot", str(path)]
    subprocess.run([sys.executable, "main.py", *arguments, *options], cwd=ROOT, check=True)
    with Image.open(path) as picture:
        # Median cut would spend the palette on the large grey areas, and lose the small coloured marks.
        small = picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1)
    small.save(path, optimize=True)


if __name__ == "__main__":
    folder = ROOT / "docs" / "images"
    folder.mkdir(exist_ok=True)
    for name, arguments in PICTURES.items():
        photograph(arguments, folder / f"{name}.png")
    figure = ["--look", "points=sd", "--look", "dpi=170", "--figure", str(folder / "figure.png")]
    subprocess.run([sys.executable, "main.py", "fit", *DOSES, *figure], cwd=ROOT, check=True)
