from tests.setup.scheduling.conftest import home, stand_in  # noqa: F401
