import pytest

from tests.store.opened import opened, settings_for


@pytest.fixture
def settings(tmp_path, database_url):
    return settings_for(tmp_path / "data", database_url)


@pytest.fixture
def store(settings):
    with opened(settings) as store:
        yield store
