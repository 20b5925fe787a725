import jinja2
import pytest

from sweeper.reporting import templates


@pytest.fixture
def load(monkeypatch):
    """Loads the fleet page's template as a new process would, and counts how often it had to be compiled."""
    compiled, compile_now = [], jinja2.Environment.compile
    monkeypatch.setattr(jinja2.Environment, "compile", lambda *given: compiled.append(1) or compile_now(*given))

    def load(folder):
        compiled.clear()
        templates._environment.cache_clear()
        with templates.compiled_in(folder):
            templates._environment().get_template("fleet.html")
        return len(compiled)

    return load


def test_a_template_is_compiled_once(load, tmp_path):
    assert [load(tmp_path), load(tmp_path)] == [1, 0]


def test_damaged_code_is_compiled_again(load, tmp_path):
    load(tmp_path)
    (path,) = tmp_path.iterdir()
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    assert [load(tmp_path), load(tmp_path)] == [1, 0]


def test_a_folder_that_cannot_be_written_costs_only_time(load, tmp_path):
    assert [load(tmp_path / "gone"), load(tmp_path / "gone")] == [1, 1]
