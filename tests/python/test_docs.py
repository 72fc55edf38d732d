"""The manual's Python and JSON examples work as they are written."""

import re

import pytest

import pixlane as pxl
from support import ROOT, picture

EXAMPLES = [
    pytest.param(language, code, id=f"{page.name}-{language}")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for language, code in re.findall(r"```(python|json)\n(.*?)```", page.read_text(), re.DOTALL)
    # Those that use a framework are run with its tests. Ray must not be started here.
    if "pixlane" in code and not re.search(r"\b(ray|sklearn)\b", code)
]


@pytest.mark.parametrize(("language", "code"), EXAMPLES)
def test_example(language, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demo/photos").mkdir(parents=True)
    for name in ("rocket", "coffee"):
        pxl.write(f"demo/photos/{name}.jpg", picture(300, 400))
    if language == "json":
        (tmp_path / "recipe.json").write_text(code)
        assert pxl.Pipeline.load("recipe.json")("demo/photos/rocket.jpg").shape == (3, 224, 224)
    else:
        names = {}
        exec(code, names)
        assert names.get("x", names.get("image")).ndim == 3
