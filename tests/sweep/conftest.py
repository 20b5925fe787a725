from tests.recovery.conftest import scene  # noqa: F401
from tests.sweep.watch.conftest import config, fleet  # noqa: F401
