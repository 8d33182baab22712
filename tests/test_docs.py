"""The manual's commands and links."""

import re
import shlex
from pathlib import Path

import pytest

from abrnet.schema import KEYS
from abrnet_cli.main import parse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
SHELL = "".join(block for page in PAGES for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))


@pytest.mark.parametrize("command", re.findall(r"(?:^|\| |-m )abrnet(?:_cli)? (.*)", SHELL, re.M))
def test_each_command_is_understood(command):
    arguments = shlex.split(command, comments=True)
    assert parse(arguments).command == arguments[0]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_manual_gives_each_key_as_the_schema_does():
    rows = re.findall(r"^\| `(\w+)` \| (.*) \| (.*) \| (.*) \|$", (ROOT / "docs/messages.md").read_text(), re.M)
    assert rows == [(key.name, key.kind.value, key.unit, key.meaning) for key in KEYS.values()]


def test_the_librarys_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)), {})
    assert {"OOK", "QAM16", "start", "end"} <= set(capsys.readouterr().out.split())
