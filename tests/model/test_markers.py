"""What counts as the arrival of a letter or a message. Each story has its own agent; all are linked at once."""

import hashlib
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest

from sweeper.config import Config
from sweeper.demo.simulation.agmsg.stores import on_one_line
from sweeper.detect.rules import load_rules
from sweeper.detect.settings import thresholds
from sweeper.model.build import link
from sweeper.model.engine import Engine
from sweeper.recovery.message import Enclosure, write_message, write_notice, write_pointer
from sweeper.recovery.plan import Notice
from sweeper.recovery.routes.tmux import pasteable
from sweeper.sources.parsing.catalog import load_parsers
from tests.recovery.cases import ITEM, NOW, ago, planned_send

JOB = "".join(f"Step {n}:\tcheck <module {n}> & report.\n" for n in range(40)) + "That is all."
CUT = "...(truncated)"
STORIES = {}


def story(**expected):
    """`whole` and `cut` count the rows of `markers` and `cut_markers`. `work` lists the senders of work."""

    def add(script):
        STORIES[script.__name__] = script, {"whole": 0, "cut": 0} | expected

    return add


class Agent:
    def __init__(self, facts, name):
        self.facts, self.name, self.now, self.session = facts, name, ago(60), ""
        self._add("agents", agent=name)
        self.restart()

    def _add(self, table, **row):
        self.facts[table].append({"source": "fleet", **row})

    def restart(self):
        self.session = str(len(self.facts["sessions"]))
        self._add("sessions", session_id=self.session, agent=self.name, started_at=self.now, last_at=NOW)

    def store(self, body, sender="lead", **more):
        """Returns the line that a watcher prints for it."""
        self.now += timedelta(seconds=10)
        self.ref = str(len(self.facts["messages"]))
        self._add("messages", agent=self.name, ref=self.ref, sender=sender, body=body, sent_at=self.now, **more)
        return on_one_line(f"{self.now:%FT%TZ} | team | {sender} → {self.name} | {body}")

    def take(self, text, via="prompt", **more):
        self.now += timedelta(seconds=1)
        key = str(len(self.facts["intakes"]))
        if via == "prompt":
            self.turn = {"session_id": self.session, "turn_id": key}
            self._add("turns", **self.turn, started_at=self.now, ended_at=self.now, outcome="completed")
        self._add("intakes", **self.turn, intake_id=key, taken_at=self.now, via=via, text=text, **more)

    def run(self, output):
        self.take(output, "tool", tool="Bash")

    def lose(self, *bodies):
        """Returns the letter that re-sends them."""
        enclosures = []
        for body in bodies:
            self.store(body)
            item = f"fleet/{self.name}/message/{self.ref}"
            enclosures.append(
                Enclosure(planned_send(id=item, marker_ref=hashlib.md5(item.encode()).hexdigest()[:12]), body)
            )
        self.message = write_message(enclosures)
        return self.message.text

    def point_to(self, message):
        """Returns the whole line, of which a turn gets the start."""
        line = self.store(f"{write_pointer(self.message, 'history.sh')}\n{message}", "sweeper")
        self.take(line[:500] + CUT)
        return line.partition("| sweeper")[2]

    def wake(self, prompt, now_reads):
        self._add("wakes", agent=self.name, schedule="nightly", prompt=now_reads, fired_at=self.now)
        return write_message([Enclosure(planned_send(replace(ITEM, kind="wake")), prompt)]).text


@story(whole=1, work=["lead"], deliveries=[True])
def a_whole_letter(agent):
    agent.take(agent.store(agent.lose(JOB), "sweeper"))


@story(cut=1, deliveries=[False])
def a_letter_cut_short(agent):
    agent.take(agent.store(agent.lose(JOB), "sweeper")[:500] + CUT)


@story(cut=1)
def a_letter_cut_with_no_word_of_it(agent):
    agent.take(agent.store(agent.lose(JOB), "sweeper")[:-5])


@story(deliveries=[False])
def a_message_cut_inside_a_secret(agent):
    agent.take(agent.store("Log in with [masked] and deploy.").partition("[masked]")[0] + "C2br7Phv2B")


@story(whole=1, cut=2)
def a_letter_cut_in_its_second_item(agent):
    agent.take(agent.store(agent.lose("Short.", JOB, "Last."), "sweeper")[:1200] + CUT)


@story(whole=2, deliveries=[False, True])
def a_pointer_that_is_followed_twice(agent):
    line = agent.point_to(agent.lose(JOB, "Last."))
    agent.run(line)
    agent.take("What was that?")
    agent.run(line)


@story(cut=1)
def a_pointer_that_is_not_followed(agent):
    agent.point_to(agent.lose(JOB))
    agent.run(f"re-sent as [{agent.message.markers[0]}] by agmsg: {JOB[:400]}")


@story(cut=1)
def a_pointer_whose_text_loses_its_middle(agent):
    line = agent.point_to(agent.lose(JOB))
    agent.run(f"{line[:900]}…90 tokens truncated…{line[-300:]}")


@story(cut=1)
def a_log_that_a_later_session_reads(agent):
    line = agent.point_to(agent.lose(JOB))
    agent.restart()
    agent.take("Look around.")
    agent.run(line)


@story(whole=2)
def a_paste(agent):
    agent.take(pasteable(agent.lose(JOB, "Last.")))


@story(cut=1)
def a_paste_that_lacks_its_end(agent):
    agent.take(agent.lose(JOB)[:-20])


@story(whole=1)
def a_wake_whose_prompt_was_edited_since(agent):
    agent.take(pasteable(agent.wake(JOB, "Do something else.")))


@story(cut=1)
def a_wake_cut_short(agent):
    agent.take(agent.wake(JOB, JOB)[:-20])


@story()
def a_preview_and_a_summary(agent):
    message = agent.lose(JOB)
    agent.take(f"So far:\n{message}")
    agent.run(message)
    agent.take(message, author="session")


@story(whole=1, work=["lead"] * 2 + ["a_letter_that_is_quoted_back"])
def a_letter_that_is_quoted_back(agent):
    message = agent.lose(JOB)
    agent.take(agent.store(message, "sweeper"))
    agent.take(agent.store(message, "lead"))
    agent.take(agent.store(message, agent.name))


@story(work=["lead"] * 3)
def messages_that_begin_like_a_letter(agent):
    agent.lose(JOB)
    agent.take(agent.store(f"[{agent.message.markers[0]}] What is this?"))
    agent.take(agent.store("[sweeper-upgrade] Install the new one."))


@story(whole=1)
def a_letter_whose_work_quotes_a_marker(agent):
    agent.take(agent.store(agent.lose("Look into:\n[sweeper-0123456789ab-1] and report."), "sweeper"))


@story(whole=1, work=["lead"])
def a_letter_that_keeps_the_first_sender(agent):
    agent.take(agent.store(agent.lose(JOB), "lead", send_options="{}"))


@story(whole=1)
def a_letter_that_a_command_left_in_a_file(agent):
    message = agent.lose(JOB)
    agent.take("Read your mail.")
    send = {"agent_id": f"fleet/{agent.name}", "marker": agent.message.markers[0], "route": "command"}
    agent.facts["sends"].append(send | {"created_at": agent.now})
    agent.run(message)
    agent.take("Read it again.")
    agent.run(message)


NOTICES = write_notice("", [Notice("one", "", "First.", ""), Notice("two", "", JOB, "")]).text


@story(whole=2, work=[])
def notices(agent):
    agent.take(pasteable(NOTICES))


@story(whole=1, cut=1, work=[])
def notices_cut_short(agent):
    agent.take(agent.store(NOTICES, "sweeper")[:500] + CUT)


@story(deliveries=[False])
def a_message_cut_short(agent):
    agent.take(agent.store(JOB)[:500] + CUT)


@story(work=["lead"] * 2, deliveries=[True, False])
def an_event_cut_early_in_its_last_message(agent):
    first, second = agent.store("Short."), agent.store(JOB)
    agent.take(f"{first}\n{second.partition('<')[0]}\n{CUT}")


@story(deliveries=[False, True])
def a_cut_message_that_is_looked_up(agent):
    agent.take(agent.store(JOB)[:500] + CUT)
    agent.run(on_one_line(f"  ○ [{agent.now:%FT%TZ}] lead → {agent.name}: {JOB}"))


@story(deliveries=[False, True])
def a_cut_message_that_a_person_pastes(agent):
    agent.take(agent.store(JOB)[:500] + CUT)
    agent.take(f"Here is all of it:\n{JOB}")


@story(deliveries=[True])
def a_message_that_differs_and_is_not_cut(agent):
    agent.take(agent.store(JOB).replace("That is all", "That"))


@story(deliveries=[True])
def a_message_that_inbox_sh_shows(agent):
    agent.take("Check your inbox.")
    agent.store(JOB)
    agent.run(f"1 new message(s):\n\n  [{agent.now:%FT%TZ}] lead: {on_one_line(JOB)}\n")


@story(work=[], deliveries=[])
def a_log_with_lines_like_an_inbox(agent):
    agent.take("Run the tests.")
    agent.run(f"Started.\n  [{agent.now:%FT%TZ}] ERROR: no such file\n")


@pytest.fixture(scope="module")
def engine():
    facts = defaultdict(list, sources=[{"source": "fleet", "kind": "test", "path": "/fleet"}])
    Agent(facts, "lead")
    for name, (script, _) in STORIES.items():
        script(Agent(facts, name))
    with closing(Engine(NOW, live=False)) as engine:
        for table, rows in facts.items():
            blank = dict.fromkeys(name for row in rows for name in row)
            engine.insert(f"facts.{table}", [blank | row for row in rows])
        link(engine, load_parsers().values(), "sweeper", thresholds(Config(), load_rules()))
        yield engine


@pytest.mark.parametrize("name", STORIES)
def test_what_arrived(engine, name):
    def column(sql):
        return [value for row in engine.rows(sql, f"fleet/{name}") for value in row.values()]

    found = {
        "whole": len(column("SELECT marker FROM markers WHERE agent_id = ?")),
        "cut": len(column("SELECT marker FROM cut_markers WHERE agent_id = ?")),
        "work": column("SELECT sender FROM messages WHERE agent_id = ? AND purpose = 'work' ORDER BY sent_at"),
        "deliveries": column("SELECT whole FROM deliveries WHERE agent_id = ? ORDER BY delivered_at, message_id"),
    }
    expected = STORIES[name][1]
    assert {key: found[key] for key in expected} == expected


def test_a_whole_copy_after_a_cut_one_is_no_duplicate(engine):
    assert engine.rows("FROM deliveries WHERE number > 1") == []


def test_each_notice_has_the_marker_of_its_key(engine):
    sql = "SELECT ref_in(marker) = marker_ref('one') AS first FROM markers WHERE agent_id = 'fleet/notices_cut_short'"
    assert engine.rows(sql) == [{"first": True}]
