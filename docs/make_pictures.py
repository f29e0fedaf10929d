"""Run the tutorial's commands, and take its pictures. Needs Chromium. Usage: python docs/make_pictures.py"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

DOCS = Path(__file__).parent
PAGES = {"check.html": (1100, 535), "study/report.html": (900, 525)}


def tutorial_commands():
    blocks = re.findall(r"^```console\n(.*?)^```", (DOCS / "tutorial.md").read_text(encoding="utf-8"), re.M | re.S)
    return [line for block in blocks for line in block.splitlines()]


def take_pictures(practice):
    for page, (width, height) in PAGES.items():
        picture = DOCS / "images" / f"{Path(page).stem}.png"
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--disable-background-networking"]
        size = f"--window-size={width},{height}"
        subprocess.run(["chromium", *options, size, f"--screenshot={picture}", practice / page], check=True)
    shutil.copy(min(practice.glob("maps/*.png")), DOCS / "images" / "maps.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(" && ".join(tutorial_commands()), shell=True, cwd=folder, check=True)
        take_pictures(Path(folder, "practice"))
