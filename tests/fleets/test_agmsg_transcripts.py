"""agmsg's store, held against its members' transcripts. Each script gets a team of its own, and yields minutes."""

import shutil

import pytest

from sweeper.demo.simulation.agmsg import Agmsg, Generation, Mode
from sweeper.demo.simulation.timeline import minutes, play
from tests.agreement import check_views
from tests.fleets.agmsg_daemon import Daemon
from tests.live.tables import write_status

from .harness import WORK, Gallery, alarms, config_for, look, wording

EARLY, LATER, SWEEP = 5, 12, 25
EXPIRED = "[Monitor expired after 30m with no events delivered. Re-arm it if you still need the watch.]"
GALLERY = Gallery()
fires, quiet = GALLERY.fires, GALLERY.quiet


class Cast:
    """A healthy lead, and the member under test."""

    def __init__(self, team, home):
        self.team, self.home, self.lead = team, home, team.join(f"lead-of-{team.name}")
        self.name = f"wren-of-{team.name}"
        self.address = f"{team.name}/{self.name}"

    def join(self, *kind, **options):
        self.member = self.team.join(self.name, *kind, **options)
        return self.member

    def open(self, member=None):
        member = member or self.member
        transcript = member.transcript(self.home / member.kind)
        chat(transcript, "/agmsg")
        return transcript

    def begin(self):
        return self.join(), self.open()

    def send(self, text=WORK):
        self.lead.send(self.member, text)

    def reply(self):
        self.member.send(self.lead, "Done.")
        self.lead.read()

    def burst(self):
        finch = self.team.join("finch")
        for number in range(7):
            finch.send(self.member, f"Part {number}. {'Check the next module. ' * 16}")
        self.send()


def chat(transcript, text="Anything new?"):
    transcript.prompt(text)
    transcript.answer("No.")


def run(transcript, command, output="ok"):
    transcript.result(transcript.shell_call(command), output)


def stop_hook(transcript, member):
    transcript._user(f"Stop hook feedback:\n{member.stop_hook()}", isMeta=True)


def history(member):
    lines = (
        f"  ○ [{m.sent_at}] {m.sender} → {m.recipient}: {m.body}" for m in member.team.store.history(member.team.name)
    )
    return "\n".join(lines)


# Marked read, and never shown


@fires("undelivered_message", certainty="proven", action="resend", says=("never shown",))
def the_session_went_on_without_it(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.send()
    member.read()
    yield LATER
    chat(transcript)


@quiet()
def the_monitor_showed_it(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.send()
    transcript.monitor_event(member.watch())
    transcript.answer("Rebuilt.")
    yield LATER
    chat(transcript)


@fires("undelivered_message", certainty="suspected", action="notify")
def the_transcript_ends_before_the_read(cast):
    member, _ = cast.begin()
    yield EARLY
    cast.send()
    member.read()


@fires("undelivered_message", certainty="proven", action="resend", only=(Generation.EVENTS,))
def the_same_but_its_cli_is_seen_idle_since_before(cast):
    yield from the_transcript_ends_before_the_read(cast)
    write_status(cast.home / "claude-code", cast.member.pid, sessionId=cast.member.session, status="idle", cwd=None)


@quiet()
def the_same_but_it_was_answered(cast):
    member, _ = cast.begin()
    yield EARLY
    cast.send()
    member.read()
    yield LATER
    cast.reply()


@quiet()
def the_session_that_took_the_role_has_no_transcript_here(cast):
    member, _ = cast.begin()
    yield 2
    member.quit()
    member.start()
    yield EARLY
    cast.send()
    member.read()


@fires("undelivered_message", certainty="proven", says=("never shown",))
def a_backlog_was_read_for_a_session_that_began_after_it_was_sent(cast):
    member = cast.join(start=False)
    cast.send()
    yield LATER
    member.start()
    transcript = cast.open()
    yield LATER + 0.1
    member.read()
    yield LATER + 3
    chat(transcript)


@fires("undelivered_message", certainty="suspected", action="notify", says=("at work",))
def it_was_read_while_a_tool_ran(cast):
    member, transcript = cast.begin()
    yield EARLY
    transcript.prompt("Tidy up.")
    cast.send()
    member.read()
    run(transcript, "sh tidy.sh > log")
    yield EARLY + 1
    transcript.answer("Tidied.")


@quiet()
def the_same_and_then_answered(cast):
    yield from it_was_read_while_a_tool_ran(cast)
    cast.reply()


@fires("undelivered_message", certainty="proven", action="resend", says=("cut off",))
def a_burst_crowded_it_out(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.burst()
    transcript.monitor_event(member.watch())
    transcript.answer("Noted.")


@fires("undelivered_message", action="notify", says=("cut off", "same context"))
def the_same_and_the_turn_ran_tools(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.burst()
    transcript.monitor_event(member.watch())
    run(transcript, "make check")
    transcript.answer("Checked.")


@quiet()
def the_same_and_the_turn_looked_up_the_rest(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.burst()
    transcript.monitor_event(member.watch())
    run(transcript, "history.sh", history(member))
    transcript.answer("Rebuilt.")


@fires("undelivered_message", certainty="suspected", action="notify", says=("in passing",))
def a_later_session_saw_it_in_the_history(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.send()
    member.read()
    yield EARLY + 1
    chat(transcript)
    yield LATER
    member.quit()
    member.start()
    transcript = cast.open()
    transcript.prompt("Catch up.")
    run(transcript, "history.sh", history(member))
    transcript.answer("Caught up.")


@fires("undelivered_message", certainty="suspected", action="notify", says=("passed over",), only=(Generation.EVENTS,))
def only_the_cursor_says_that_it_was_read(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.send()
    cast.team.store.move_cursor(cast.team.name, member.name)
    yield LATER
    chat(transcript)


@quiet()
def its_sender_has_been_renamed_since(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.send()
    cast.send("And then the other index.")
    transcript.monitor_event(member.watch().replace("| lead-", "| chief-", 1))
    transcript.answer("Rebuilt.")
    yield LATER
    chat(transcript)


@fires("undelivered_message", certainty="suspected", action="notify", says=("another session",))
def a_neighbours_watcher_took_it(cast):
    member, transcript = cast.begin()
    neighbour = cast.open(cast.team.join("finch", project=member.project))
    yield EARLY
    cast.send()
    neighbour.monitor_event(member.watch())
    neighbour.answer("Rebuilt.")
    yield LATER
    chat(transcript)


# The other ways in


def in_turn_mode(cast):
    member = cast.join(mode=Mode.TURN)
    member.start_unnamed()
    transcript = cast.open()
    stop_hook(transcript, member)
    return member, transcript


@quiet()
def the_stop_hook_showed_it(cast):
    member, transcript = in_turn_mode(cast)
    yield EARLY
    cast.send()
    chat(transcript)
    stop_hook(transcript, member)
    transcript.answer("Rebuilt.")
    yield LATER
    chat(transcript)


@fires("undelivered_message", certainty="proven", says=("never shown",))
def the_stop_hooks_words_were_dropped(cast):
    member, transcript = in_turn_mode(cast)
    cast.send("Something that arrives.")
    yield 2
    stop_hook(transcript, member)
    transcript.answer("Done.")
    yield EARLY
    cast.send()
    chat(transcript)
    member.stop_hook()
    yield LATER
    chat(transcript)


@fires("undelivered_message", certainty="suspected", action="notify", says=("Stop hook",))
def turns_end_and_the_stop_hook_leaves_it_unread(cast):
    _, transcript = in_turn_mode(cast)
    cast.send()
    for minute in (EARLY, LATER):
        yield minute
        chat(transcript)


@quiet()
def no_turn_has_ended_since_it_was_sent(cast):
    _, transcript = in_turn_mode(cast)
    for minute in (2, EARLY):
        yield minute
        chat(transcript)
    cast.send()


@quiet()
def the_agent_listed_its_inbox(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.send()
    transcript.prompt("/agmsg")
    run(transcript, "inbox.sh", member.inbox())
    transcript.answer("Rebuilt.")


# Whose session it is. A turn that fails shows it: the loss is the member's, and nobody else's.


def fail_with(transcript, text):
    transcript.monitor_event(text)
    transcript.api_error(rate_limit=False)


@fires("stalled_assignment", certainty="proven")
def a_session_that_was_replaced_before_any_sweep(cast):
    member, transcript = cast.begin()
    cast.team.join("finch", project=member.project)
    yield EARLY
    cast.send()
    fail_with(transcript, member.watch())
    member.quit()
    yield LATER
    member.start()
    cast.open()


@fires("stalled_assignment", certainty="proven")
def a_session_that_was_cleared(cast):
    member, _ = cast.begin()
    yield 2
    member.clear()
    member.start_watcher(named=False)
    transcript = cast.open()
    yield EARLY
    cast.send()
    fail_with(transcript, member.watch())


@fires("undelivered_message", certainty="suspected", says=("never shown",))
def a_session_that_only_its_directory_and_cli_tie_to_the_member(cast):
    member = cast.join(start=False)
    cast.team.join("finch", "codex", project=member.project)
    member.start_unnamed()
    member.start_watcher(named=False)
    transcript = cast.open()
    yield EARLY
    cast.send()
    member.read()
    yield LATER
    chat(transcript)


@fires("stalled_assignment", certainty="proven")
def a_replaced_session_that_only_listed_its_inbox(cast):
    member, transcript = cast.begin()
    cast.team.join("finch", project=member.project)
    yield EARLY
    cast.send()
    transcript.prompt("/agmsg")
    run(transcript, "inbox.sh", member.inbox())
    transcript.api_error(rate_limit=False)
    member.quit()
    yield LATER
    member.start()
    cast.open()


@fires("undelivered_message", certainty="suspected", action="notify", says=("another session",))
def a_persons_chat_beside_the_member_listed_its_inbox(cast):
    member, transcript = cast.begin()
    yield EARLY
    cast.send()
    own_chat = member.transcript(cast.home / member.kind)
    own_chat.fresh()
    own_chat.prompt("/agmsg")
    run(own_chat, "inbox.sh", member.inbox())
    own_chat.answer("It has one message.")
    yield LATER
    chat(transcript)


# Why it is unread


@fires("undelivered_message", action="notify", says=("Monitor expired at",))
def the_monitor_expired(cast):
    member, transcript = cast.begin()
    yield EARLY
    member.stop_watcher()
    transcript.monitor_event(EXPIRED)
    transcript.answer("Noted.")
    yield LATER
    cast.send()


@fires("undelivered_message", action="notify", says=("nothing is listening",))
def the_monitor_expired_and_was_started_again(cast):
    member, transcript = cast.begin()
    yield EARLY
    transcript.monitor_event(EXPIRED)
    transcript.result(transcript._call("Monitor", {"command": "watch.sh"}), "Monitor started")
    transcript.answer("Noted.")
    yield LATER
    member.stop_watcher()
    cast.send()


@fires("undelivered_message", action="notify", says=("session {0.holder} holds the lock",))
def another_session_holds_the_lock_and_does_not_listen(cast):
    member = cast.join()
    member.stop_watcher()
    cast.holder = member.session
    member.start_unnamed()
    member.start_watcher(named=False)
    yield EARLY
    cast.send()


# Mail to nobody


@fires("undelivered_message", action="notify", says=("has no member {0.name}", "{0.address}s meant?"))
def a_name_is_on_no_roster(cast):
    cast.team.join(f"{cast.name}s")
    yield EARLY
    cast.lead.send(cast.name, WORK)


@quiet()
def a_member_that_nothing_wakes_has_yet_to_read_anything(cast):
    cast.join("gemini", Mode.OFF)
    yield EARLY
    cast.send()


@quiet()
def the_sender_put_the_name_right(cast):
    meant = cast.team.join(f"{cast.name}s")
    yield EARLY
    cast.lead.send(cast.name, WORK)
    cast.lead.send(meant, WORK)
    meant.read()


@quiet()
def the_name_is_of_a_person_who_writes_without_joining(cast):
    cast.team.store.add(cast.team.name, cast.name, cast.lead.name, "Tell me when it is done.")
    cast.lead.read()
    yield EARLY
    cast.lead.send(cast.name, WORK)


@quiet(only=(Generation.EVENTS,))
def the_member_has_left(cast):
    member = cast.join(start=False)
    cast.send()
    yield EARLY
    cast.team.leave(member)


# agmsgd


def under_the_daemon(cast, kind, *seat):
    member = cast.join(kind)
    if kind == "codex":
        member.bridge.lose_app_server()
    member.stop_watcher()
    cast.daemon.serve(member, *seat)
    return member, cast.open()


@quiet()
def the_daemon_took_over_from_a_bridge(cast):
    member, rollout = under_the_daemon(cast, "codex")
    yield EARLY
    cast.send()
    rollout.prompt(cast.daemon.notice())
    run(rollout, "inbox.sh", member.inbox())
    rollout.answer("Rebuilt.")
    yield LATER
    rollout.prompt("Something long.")
    cast.send("This waits for that turn.")


@fires("undelivered_message", certainty="suspected", action="notify", says=("agmsgd is running",))
def the_agent_ignored_the_daemons_notice(cast):
    _, rollout = under_the_daemon(cast, "codex")
    yield EARLY
    cast.send()
    chat(rollout, cast.daemon.notice())


@fires("stalled_assignment", certainty="proven")
def a_turn_that_the_daemon_began_failed_with_the_work(cast):
    member, transcript = under_the_daemon(cast, "claude-code")
    yield EARLY
    cast.send()
    notice = cast.daemon.notice()
    wrapped = f'<cross-session-message from="agmsgd">\n{notice}\n</cross-session-message>'
    transcript._user(wrapped, isMeta=True, origin={"kind": "peer", "from": "agmsgd", "body": notice})
    run(transcript, "inbox.sh", member.inbox())
    transcript.api_error(rate_limit=False)


@fires("undelivered_message", action="notify", says=("peer_held",))
def the_daemon_cannot_reach_the_session(cast):
    under_the_daemon(cast, "claude-code", "blocked", "peer_held")
    yield EARLY
    cast.send()


@fires("bridge_down", action="notify", says=("app-server",))
def a_project_that_kept_its_bridge_has_lost_it(cast):
    under_the_daemon(cast, "codex")
    cast.daemon.leave_alone(cast.member, "monitor")
    yield EARLY
    cast.send()


# The generation, how it is swept, and whether agmsgd runs.
SETTINGS = {
    "live": (Generation.EVENTS, "live", False),
    "legacy-copy": (Generation.LEGACY, "copy", False),
    "daemon": (Generation.EVENTS, "live", True),
}
WITH_DAEMON = GALLERY.situations[-5:]


def fitting(setting):
    generation, _, with_daemon = SETTINGS[setting]
    return [s for s in GALLERY.situations if s.fits(generation) and (s in WITH_DAEMON) == with_daemon]


@pytest.fixture(scope="module", params=SETTINGS)
def swept(request, tmp_path_factory):
    generation, how, with_daemon = SETTINGS[request.param]
    folder, situations = tmp_path_factory.mktemp(request.param), fitting(request.param)
    with Agmsg(folder, generation, live=how == "live") as agmsg:
        daemon = Daemon(agmsg)
        if with_daemon:
            daemon.start()
        casts = {s: Cast(agmsg.team(f"t{number}"), folder) for number, s in enumerate(situations)}
        for cast in casts.values():
            cast.daemon = daemon
        start, scripts = agmsg.now, [s.script(cast) for s, cast in casts.items()]
        play(agmsg, *((start + minutes(minute) for minute in script) for script in [*scripts, [SWEEP]]))
        homes = [path for kind in ("claude-code", "codex") if (path := folder / kind).exists()]
        result = look(agmsg, copy=not agmsg.live, also=homes)
        if request.param == "live":
            check_views(config_for(agmsg, also=homes), agmsg.clock)
    return result, casts


def test_each_situation(swept):
    result, casts = swept
    faults = []
    for situation, cast in casts.items():
        try:
            situation.check(result, cast.address, cast)
            assert not [item for i in alarms(result, cast.address) for item in i.items if "[agmsg:" in item.text]
        except AssertionError as error:
            faults.append(f"{situation.name}: {error}")
    assert not faults, "\n\n".join(faults)


def test_no_other_agent_is_blamed(swept):
    result, casts = swept
    assert {i.agent for i in alarms(result)} == {cast.address for s, cast in casts.items() if s.rules}


@pytest.fixture
def cast(tmp_path):
    with Agmsg(tmp_path, Generation.EVENTS, live=True) as agmsg:
        yield Cast(agmsg.team("docks"), tmp_path)


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_what_was_never_shown_is_resent_once(cast):
    (member, transcript), agmsg, also = cast.begin(), cast.team.agmsg, [cast.home / "claude-code"]
    agmsg.wait(10)
    cast.send()
    member.read()
    agmsg.wait(minutes=1)
    chat(transcript)
    agmsg.wait(minutes=3)
    look(agmsg, act=True, also=also)
    assert [message.body.endswith(WORK) for message in member.unread] == [True]

    transcript.monitor_event(member.watch())
    run(transcript, "history.sh", history(member).partition("\n")[2])
    transcript.answer("Rebuilt.")
    agmsg.wait(minutes=20)
    result = look(agmsg, act=True, also=also)
    assert (alarms(result), member.unread, [i.status for i in result.closed]) == ([], [], ["resolved"])


def test_a_chat_that_was_first_in_a_shared_project_does_not_become_the_member_by_listing_its_inbox(cast):
    (member, transcript), agmsg, also = cast.begin(), cast.team.agmsg, [cast.home / "claude-code"]
    cast.team.join("finch", project=member.project)
    own_chat = member.transcript(also[0])
    own_chat.fresh()
    chat(own_chat)
    agmsg.wait(minutes=1)
    chat(transcript)
    look(agmsg, also=also)
    cast.send()
    own_chat.prompt("What is it being asked?")
    run(own_chat, "inbox.sh", member.inbox())
    own_chat.answer("To rebuild the index.")
    agmsg.wait(minutes=3)
    [taken] = alarms(look(agmsg, also=also))
    assert (taken.agent, taken.certainty) == (cast.address, "suspected") and own_chat.session_id in taken.items[0].note


def test_a_daemon_that_died_is_down_once_mail_waits_and_one_that_was_stopped_is_not(cast):
    agmsg = cast.team.agmsg
    cast.daemon = Daemon(agmsg)
    cast.daemon.start()
    under_the_daemon(cast, "codex")
    cast.daemon.crash()
    agmsg.wait(minutes=3)
    assert alarms(look(agmsg)) == []
    cast.send()
    agmsg.wait(minutes=3)
    found = alarms(look(agmsg))
    assert [(i.rule, [item.text for item in i.items]) for i in found] == [("daemon_down", [WORK])]
    cast.daemon.stop()
    [unread] = alarms(look(agmsg))
    assert unread.rule == "undelivered_message" and "agmsgd is switched off" in wording(unread)
