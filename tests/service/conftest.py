import pytest

from earmark.audit import audit
from tests.service.scenes import settle
from tests.support.faults import inject
from tests.support.shop import Shop


@pytest.fixture
def shop():
    shop = Shop()
    yield shop
    shop.close()


@pytest.fixture
def audited(shop):
    """The test must leave a shop that passes the audit."""
    yield
    inject(shop, [])
    settle(shop)
    assert audit(shop.db(), wait_seconds=0).drifts == []
