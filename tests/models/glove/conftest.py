import pytest


@pytest.fixture(scope="session")
def lines(zipf_lines):
    return zipf_lines(400)
