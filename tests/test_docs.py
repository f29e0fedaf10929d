import ast
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from docs import make_reference
from docs.make_pictures import tutorial_commands
from skradiomics.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: "\n".join(snippets)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (snippets := re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning:distributed", "ignore:`apply_async`", "ignore::ResourceWarning")
@pytest.mark.parametrize("page", PAGES)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(PAGES[page], page, "exec"), {})


def test_the_feature_reference_is_up_to_date():
    assert make_reference.PAGE.read_text(encoding="utf-8") == make_reference.render()


def test_the_tutorials_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    smaller = {"demo": ["--patients", "24"], "study": ["--repeats", "1", "--folds", "3", "--jobs", "1"]}
    for program, *arguments in map(shlex.split, tutorial_commands()):
        if program == "cd":
            monkeypatch.chdir(*arguments)
        else:
            result = CliRunner().invoke(main, arguments + smaller.get(arguments[0], []), catch_exceptions=False)
            assert result.exit_code == 0, result.output
    assert pd.read_csv("predictions.csv").probability_high.between(0, 1).tolist() == [True] * 3
    assert len(list(Path("maps").glob("*/*.nii.gz"))) == 9


def test_troubleshooting_quotes_messages_that_exist():
    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in (ROOT / "skradiomics").rglob("*.py"))
    texts = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    quoted = re.findall(r"^\| `(.+?)` \|", (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8"), re.M)
    assert len(quoted) > 30
    assert [words for words in quoted if words not in texts] == []
