"""What can become of a message in agmsg. Each script gets a team of its own, and yields the minute that it waits for.

The team's `lead` is healthy. The script makes the agent under test with `join`, which takes `Team.join`'s options.
"""

import os

from sweeper.demo.simulation.agmsg import Generation, Mode

from .harness import WORK, Gallery

EARLY, SWEEP = 5, 25
FROM_1_2 = (Generation.EVENTS, Generation.PER_TEAM, Generation.JSONL)
# A copy has no process table and no projects. Before 1.2 it has no watcher's log either.
LIVE = ("live",)
GALLERY = Gallery()
fires, quiet = GALLERY.fires, GALLERY.quiet

# Bridges


@fires("bridge_down", severity="critical", action="notify", says=("{0.lock}", "{0.pid}"))
def a_live_lock_shuts_the_bridge_out(lead, join):
    codex = join("codex")
    lead.send(codex, "Something that arrives.")
    codex.bridge.deliver()
    yield EARLY
    codex.take_lock()
    lead.send(codex, WORK)
    yield SWEEP - 1
    codex.bridge.skip_lock(cycles=2)


@fires("bridge_down", severity="warning", action="notify", work=False)
def the_same_with_nothing_waiting(lead, join):
    codex = join("codex")
    codex.take_lock()
    yield SWEEP - 1
    codex.bridge.skip_lock(cycles=2)


@quiet()
def the_same_after_the_lock_was_deleted(lead, join):
    codex = join("codex")
    codex.take_lock()
    lead.send(codex, WORK)
    codex.bridge.skip_lock(cycles=2)
    yield SWEEP - 2
    codex.drop_lock()
    codex.bridge.deliver()


@fires("bridge_down", "undelivered_message", "stalled_assignment", certainty="proven", says=("refused",))
def a_turn_refused_after_the_inbox_was_read(lead, join):
    codex = join("codex")
    yield SWEEP - 6
    lead.send(codex, WORK)
    codex.bridge.refuse_turn()
    codex.bridge.start()


@fires("bridge_down", severity="critical", action="notify", says=("app-server",))
def the_app_server_is_gone(lead, join):
    codex = join("codex")
    yield EARLY
    codex.bridge.lose_app_server(retries=3)
    lead.send(codex, WORK)


@quiet()
def the_app_server_went_long_ago_and_nothing_waits(lead, join):
    codex = join("codex")
    yield EARLY
    codex.bridge.lose_app_server()


@fires("bridge_down", action="notify", says=("app-server",))
def the_app_server_went_during_a_turn_that_had_only_acknowledged(lead, join):
    codex = join("codex")
    yield EARLY
    lead.send(codex, WORK)
    codex.bridge.deliver(None)
    codex.send(lead, "On it.")
    lead.read()
    yield EARLY + 3
    codex.bridge.lose_app_server()


@fires("undelivered_message", certainty="suspected", action="notify")
def a_turn_ended_in_an_error(lead, join):
    codex = join("codex")
    yield EARLY
    lead.send(codex, WORK)
    codex.bridge.deliver(None)
    codex.bridge.fail_turn()


@quiet()
def a_turn_ended_in_an_error_after_it_had_answered(lead, join):
    codex = join("codex")
    lead.send(codex, WORK)
    codex.bridge.deliver(None)
    yield EARLY
    codex.send(lead, "Done: the index has 4,112 entries.")
    lead.read()
    codex.bridge.fail_turn()


@fires("bridge_down", severity="critical", action="notify")
def the_bridge_ended_without_a_word(lead, join):
    codex = join("codex")
    yield EARLY
    codex.bridge.exit()
    lead.send(codex, WORK)


@quiet()
def the_same_with_nothing_for_it(lead, join):
    yield EARLY
    join("codex").bridge.exit()


@quiet(only=LIVE)
def the_agent_has_gone_over_to_turn_mode(lead, join):
    codex = join("codex")
    codex.bridge.lose_app_server()
    codex.set_mode(Mode.TURN)
    yield EARLY
    lead.send(codex, WORK)


@fires("bridge_down", severity="critical", action="notify", says=("another process",))
def another_session_has_the_thread(lead, join):
    codex = join("codex")
    lead.send(codex, WORK)
    yield SWEEP - 1
    codex.bridge.say(f"thread/resume failed: thread {codex.session} already has an active writer")
    codex.bridge.exit()


@fires("bridge_down", action="notify", work=False, only=FROM_1_2)
def two_bridges_serve_one_role(lead, join):
    codex = join("codex")
    yield SWEEP - 3
    lead.send(codex, WORK)
    codex.bridge.deliver_twice()


@quiet()
def one_bridge_followed_another(lead, join):
    codex = join("codex")
    for minute in (EARLY, SWEEP - 3):
        yield minute
        lead.send(codex, WORK)
        codex.bridge.deliver()
        codex.bridge.start()


@quiet()
def a_bridge_is_idle(lead, join):
    codex = join("codex")
    for minute in range(EARLY, SWEEP, 5):
        yield minute
        codex.bridge.arm()


@quiet()
def the_agent_quotes_a_failure(lead, join):
    codex = join("codex")
    yield SWEEP - 3
    lead.send(codex, "Why did the bridge stop last week?")
    codex.bridge.deliver("It logged:\ncodex-bridge: stopping after 3 consecutive watch-once failure(s)\nThat is all.")


@quiet()
def a_message_waits_behind_a_codex_turn(lead, join):
    codex = join("codex")
    lead.send(codex, "Something long.")
    codex.bridge.deliver(None)
    yield EARLY
    lead.send(codex, WORK)


# Locks and watchers


@fires("orphaned_claim", certainty="proven", action="notify", only=LIVE + FROM_1_2)
def a_dead_owner_has_a_backlog(lead, join):
    agent = join()
    yield EARLY
    agent.crash()
    lead.send(agent, WORK)


@quiet()
def a_dead_owner_has_none(lead, join):
    agent = join()
    yield EARLY
    agent.crash()


@quiet()
def a_new_session_took_the_backlog(lead, join):
    agent = join()
    agent.crash()
    yield EARLY
    lead.send(agent, WORK)
    yield EARLY + 5
    agent.start()
    agent.read()


@fires("orphaned_claim", action="notify", only=LIVE)
def a_dead_owners_pid_belongs_to_a_newer_process(lead, join):
    agent = join()
    agent.stop_watcher()
    run = agent.team.agmsg.run.folder
    for name in (agent.lock, f"cc-instance.{agent.pid}"):
        os.utime(run / name, (0, (run / name).stat().st_mtime - 3600))
    yield EARLY
    lead.send(agent, WORK)


@fires("undelivered_message", action="notify")
def the_owner_lives_and_its_watcher_is_gone(lead, join):
    agent = join()
    yield EARLY
    agent.stop_watcher()
    lead.send(agent, WORK)


@fires("undelivered_message", certainty="suspected", action="notify")
def the_watcher_runs_and_delivers_nothing(lead, join):
    agent = join()
    yield EARLY
    lead.send(agent, WORK)


@fires("stalled_assignment", "orphaned_claim", action="notify", only=LIVE + FROM_1_2)
def the_reader_died_without_answering(lead, join):
    agent = join()
    yield EARLY
    lead.send(agent, WORK)
    agent.read()
    yield EARLY + 1
    agent.crash()


@quiet()
def the_reader_answered_and_died_later(lead, join):
    agent = join()
    lead.send(agent, WORK)
    agent.read()
    yield EARLY
    agent.send(lead, "Done: the index has 4,112 entries.")
    lead.read()
    yield EARLY + 10
    agent.crash()


# What "unread" means


@quiet()
def one_text_was_sent_three_times_and_read_with_no_reply(lead, join):
    agent = join()
    for minute in range(EARLY, EARLY + 3):
        yield minute
        lead.send(agent, WORK)
        agent.read()


@quiet(only=FROM_1_2)
def only_the_cursor_says_that_it_was_read(lead, join):
    agent = join()
    lead.send(agent, WORK)
    yield EARLY
    agent.team.store.move_cursor(agent.team.name, agent.name)


@quiet()
def a_message_is_seconds_old(lead, join):
    agent = join()
    yield SWEEP
    lead.send(agent, WORK)


@quiet(only=LIVE)
def the_agent_looks_only_when_a_turn_ends(lead, join):
    yield EARLY
    lead.send(join(mode=Mode.TURN), WORK)


@quiet(only=LIVE)
def the_agent_has_delivery_switched_off(lead, join):
    yield EARLY
    lead.send(join("codex", Mode.OFF), WORK)


@quiet()
def no_mode_can_wake_that_kind_of_agent(lead, join):
    yield EARLY
    lead.send(join("gemini", Mode.TURN), WORK)


@quiet()
def the_recipient_is_a_person(lead, join):
    yield EARLY
    lead.send(join("agmsg-app", Mode.OFF), WORK)
