import re

from click.testing import CliRunner

from skradiomics import demo
from skradiomics.cli import main
from tests.test_recipes import small_model


def test_demo(monkeypatch):
    def make_model(sequences, random_state):
        methods = {f"columntransformer__{name}_texture__quantizer__method": ["equal"] for name in sequences}
        return small_model(sequences).set_params(**methods)

    monkeypatch.setattr(demo, "make_fusion_model", make_model)
    output = CliRunner().invoke(main, ["demo", "--patients", "12"], catch_exceptions=False).output
    assert output.startswith("Synthetic cohort: 12 patients")
    assert len(re.findall(r"^(flair|t1ce)_(texture|deep) +[01]\.\d\d +0\.\d\d +0\.25$", output, re.M)) == 4
    assert re.search(r"^fused +[01]\.\d\d", output, re.M)
    assert len(re.findall(r"[A-Z]+/\w+ +[12] +[23] mm +(equal +8|- +-)$", output, re.M)) == 2 * 19
