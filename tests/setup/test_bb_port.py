from sweeper.sources.discover import recognise
from sweeper.sources.parsing.catalog import load_parsers


def test_bbs_port_is_that_of_its_last_start(tmp_path):
    (tmp_path / "bb.db").touch()
    assert recognise(tmp_path, load_parsers()).url is None
    (tmp_path / "logs").mkdir()
    lines = [(3334, "Server listening"), (19004, "Server listening"), (22, "Session opened")]
    log = "".join(f'{{"port":{port},"msg":"{said}"}}\n' for port, said in lines)
    (tmp_path / "logs/server.1.log").write_text(log)
    assert recognise(tmp_path, load_parsers()).url == "http://127.0.0.1:19004"
