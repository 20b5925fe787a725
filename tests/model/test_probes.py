import os
import socket
import threading
from contextlib import closing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sweeper.config import SourceConfig
from sweeper.live.processes import SystemProcesses
from sweeper.model.engine import Engine
from sweeper.model.lanes import query_after
from sweeper.model.probes import answer_questions, silent_daemons
from sweeper.model.scripts import Script
from sweeper.sources.finding import Source
from sweeper.sources.parsing.catalog import load_parsers

NO_SUCH_PID = 2**22 + 5


def answers(name, question, *parameters, live=True):
    with closing(Engine(datetime.now(UTC), live=live)) as engine:
        script = Script()
        script.add_sql(f"CREATE TABLE ask_{name} AS {question}", parameters)
        answer_questions(script, SystemProcesses())
        return query_after(engine, script, f"FROM {name} ORDER BY ALL")


def test_a_live_sweep_tells_a_running_process_from_none():
    rows = answers("processes", "SELECT unnest([?, ?, NULL]) AS pid", os.getpid(), NO_SUCH_PID)
    assert [(row["running"], row["started_at"] is not None) for row in rows] == [(True, True), (False, False)]


def test_in_a_copy_a_pid_gets_no_answer():
    assert answers("processes", "SELECT ? AS pid", os.getpid(), live=False) == []


def test_a_file_is_asked_only_whether_it_holds_a_text(tmp_path):
    (tmp_path / "hooks.json").write_text('{"start": "greet.sh"}')
    question = "SELECT path, text FROM unnest(?) p(path), unnest(['greet.sh', 'part.sh']) t(text)"
    rows = answers("mentions", question, [str(tmp_path / "hooks.json"), str(tmp_path / "none"), str(tmp_path)])
    assert [(row["text"], row["found"]) for row in rows] == [("greet.sh", True), ("part.sh", False)]


def troubles(tmp_path, url):
    source = Source("fleet", tmp_path, load_parsers()["bb"], SourceConfig(path=str(tmp_path), url=url))
    return [row["problem"] for row in silent_daemons([source])]


@pytest.mark.parametrize(("status", "down"), [(200, False), (401, False), (404, False), (502, True)])
def test_any_answer_but_a_proxys_failure_shows_a_server(tmp_path, status, down):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert bool(troubles(tmp_path, f"http://127.0.0.1:{server.server_port}")) == down
        server.shutdown()


def test_a_closed_port_is_reported_without_the_urls_password(tmp_path):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        (problem,) = troubles(tmp_path, f"http://me:hunter2hunter2@127.0.0.1:{held.getsockname()[1]}")
    assert "does not answer at 127.0.0.1" in problem
    assert "hunter2" not in problem


def test_with_no_url_nothing_is_asked(tmp_path):
    assert troubles(tmp_path, None) == []
