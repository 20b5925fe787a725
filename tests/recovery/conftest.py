import pytest

from tests.recovery.scene import staged


@pytest.fixture
def scene(tmp_path):
    with staged(tmp_path) as scene:
        yield scene
