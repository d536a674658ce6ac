"""Runs the docs' code. As a script, it also redraws their pictures."""

import contextlib
import importlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

import timesift_core as ts
from support import ROOT, command

PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").rglob("*.md"))]
FOLDERS = ["data", "contracts", "registry", "storage", "engine", "procedures"]


def run_page(page):
    """Run a page's Python blocks, and the commands that work on the files those write."""
    namespace, ran = {"__name__": "__docs__"}, 0
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S):
        if language == "python":
            exec(compile(code, page.name, "exec"), namespace)
            ran += 1
        elif language == "sh" and ran:
            for words in map(shlex.split, code.replace("\\\n", "").splitlines()):
                done = command(*words[1:])
                assert (done.returncode, "Error" in done.stderr) == (words[1] == "check", False), (
                    done.stderr
                )
    return ran


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.filterwarnings("ignore::timesift_core.TimesiftWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_code_runs_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    assert run_page(page) == text.count("```python")
    for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), f"{link}#{anchor}"


def test_every_public_name_and_plugin_is_documented():
    reference, manual = (
        (ROOT / "docs/api.md").read_text("utf-8"),
        "".join(page.read_text("utf-8") for page in PAGES),
    )
    assert [name for name in ts.__all__ if not re.search(rf"[`\n]{name}\b", reference)] == []
    assert [
        name
        for name in ts.plugins().query("kind != 'reader'")["name"]
        if not re.search(rf"[`.]{name}\b", manual)
    ] == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_every_name_of_the_cores_folders_is_documented(folder):
    page = (ROOT / "docs/plugins/procedure.md").read_text("utf-8")
    names = importlib.import_module(f"timesift_core.{folder}").__all__
    assert [name for name in names if f"`{name}`" not in page] == []


if __name__ == "__main__":
    for each in PAGES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            run_page(each)
            for picture in Path().glob("*.png"):
                shutil.copy(picture, ROOT / "docs/images")
