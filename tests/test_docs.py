import re
from pathlib import Path

import pytest

from docs import make_reference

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
