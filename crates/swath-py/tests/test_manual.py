"""The examples of the manual and of the package's docstring are right."""

import doctest
import re
from pathlib import Path

import pytest

import swath


@pytest.mark.parametrize("page", ["../README.md", "jit.md", "python.md", "tutorial.md"])
def test_the_manual(page: str) -> None:
    path = Path(__file__).parents[3] / "docs" / page
    text = re.sub(r"^```.*", "", path.read_text(), flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, path.name, str(path), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert failed == 0 < attempted


def test_the_docstring() -> None:
    failed, attempted = doctest.testmod(swath)
    assert failed == 0 < attempted
