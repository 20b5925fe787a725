from tests.scheduling.conftest import home, stand_in  # noqa: F401
