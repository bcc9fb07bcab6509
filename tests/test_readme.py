import re
import shlex

import pytest

from tests.conftest import ROOT


@pytest.mark.slow
def test_the_readmes_quick_commands_work(cli):
    block = (ROOT / "README.md").read_text().split("## A tour")[1].split("```")[1]
    commands = [shlex.split(line, comments=True) for line in block.splitlines()[1:]]
    assert len(commands) > 5
    for program, *words in commands:
        assert program == "qexp" and cli(*words).out


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
