import httpx
import pytest

from tests.console.stage import console, stage


@pytest.fixture
def empty():
    with stage(with_sample=False) as it:
        yield it


@pytest.fixture
def client(empty):
    return empty.client


@pytest.fixture
def web(client):
    """The console, as a browser with no script would use it."""
    # There is no TLS to verify, so each test is spared loading the certificates.
    with console(client) as root, httpx.Client(base_url=root, follow_redirects=True, verify=False) as web:
        yield web
