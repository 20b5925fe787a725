import pytest

from sweeper.live.processes import SystemProcesses
from tests.real.clis import sandbox
from tests.real.model import ScriptedModel
from tests.real.steps import works


@pytest.fixture
def box():
    if not SystemProcesses().domain():
        pytest.skip("sweeper proves a CLI dead only on Linux, with an /etc/machine-id")
    with ScriptedModel(works) as model, sandbox(model) as box:
        yield box
        for request in model.requests:  # shown if the story fails
            print(request.agent, [(entry.role, entry.text[-700:]) for entry in request.new[-2:]])
