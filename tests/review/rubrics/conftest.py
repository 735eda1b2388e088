import pytest

from tests.review.rubrics.experts import Expert, make_project
from tests.review.serving import serving


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path)


@pytest.fixture
def experts(project):
    """The two writers of the project's one conversation, and then its third expert."""
    with serving(project) as site:
        yield [Expert(site, f"expert-{letter}") for letter in "abc"]
