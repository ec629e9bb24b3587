import pytest
from starlette.testclient import TestClient

from satchel.web.app import build
from satchel.web.pages import Site

HERE = "http://127.0.0.1:7655"


@pytest.fixture
def client(repo):
    headers = {"Origin": HERE, "Authorization": "Bearer the-token"}
    return TestClient(build(Site(repo), "the-token", 7655), base_url=HERE, headers=headers)
