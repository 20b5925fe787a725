"""One fleet of each kind, with a message for each thing that can become of one."""

import gzip
from types import SimpleNamespace

import pytest

from sweeper.demo.simulation import Delivery, Era, Fleet, Outcome
from sweeper.demo.simulation.agmsg import Agmsg
from sweeper.demo.simulation.bb import Bb, Fate
from tests.forensics.looking import HOSTILE, SECRET, copy_of

KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"


@pytest.fixture(scope="session")
def pinkybot(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("pinkybot"), Era.AUG1, auto_reply=False) as fleet:
        lead, calm, frail, twice, slow, off, deaf = map(
            fleet.agent, ("lead", "calm", "frail", "twice", "slow", "off", "deaf")
        )
        fleet.wait(minutes=1)
        lead.send(calm, "Check the changelog.", answer="It is fine.")
        lead.send(calm, f"Deploy with {SECRET} today.", answer="Deployed.")
        calm.begin("Somebody typed this at the keyboard.")
        calm.finish()
        for agent, text in ((frail, f"Review the refund branch. {HOSTILE}"), (twice, "Rebuild the search index.")):
            fleet.wait(minutes=1)
            agent.ack(lead.send(agent, text))
            agent.begin_tool()
            fleet.wait(seconds=30)
            agent.crash()
            fleet.log.write(f"an unknown line about a flux capacitor, with {SECRET}")
            fleet.wait(seconds=20)
            agent.resume()
        fleet.wait(minutes=1)
        lead.send(twice, "Rebuild the search index.", answer="Rebuilt.")
        off.disable()
        lead.send(off, "Rotate the backups.", Delivery.UNREAD)
        lead.send(deaf, "Renew the certificate.", Delivery.VANISHED)
        digest = fleet.scheduler.add(calm, "digest", "0 0 1 1 *", "Write the daily digest.")
        for outcome in (Outcome.NO_RECEIPT, Outcome.DELIVERED, Outcome.NO_RECEIPT):
            fleet.wait(minutes=10)
            fleet.scheduler.fire(digest, outcome)
        fleet.wait(minutes=10)
        lead.send(slow, "Run the soak suite.")
        slow.begin_tool()
        fleet.wait(minutes=3)
        lead.send(slow, "Then tidy the fixtures.", Delivery.HELD)
        fleet.wait(minutes=3)
        fleet.log.write("-----BEGIN PRIVATE KEY-----", KEY_LINE, "-----END PRIVATE KEY-----", "afterwards")
        (fleet.root / "logs" / "api.log.2026-07-01.gz").write_bytes(gzip.compress(b"an old Flux Capacitor\r\n"))
    with copy_of(fleet.root, fleet.claude_home, now=fleet.now) as model:
        yield SimpleNamespace(fleet=fleet, model=model)


@pytest.fixture(scope="session")
def others(tmp_path_factory):
    folder = tmp_path_factory.mktemp("others")
    with Bb(folder) as bb:
        refused = bb.thread("refuser").send("Translate the manual.", fate=Fate.REFUSED)
        (asking := bb.thread("release")).send("Push the tag.")
        asking.ask("git push --tags")
        asking.queue.add("Then announce it.")
        (halted := bb.thread("halted")).send("Reformat everything.")
        halted.stop()
        bb.wait(minutes=3)
        (row := bb.thread("notes").queue.add("Draft the notes.")).claim()
        bb.restart_server()
        bb.wait(minutes=1)
    with Agmsg(folder, start=bb.now.replace(hour=bb.now.hour - 1)) as agmsg:
        team = agmsg.team("dock")
        boss, mason, mute = team.join("boss"), team.join("mason"), team.join("mute")
        boss.send(mason, "Lay the first course.")
        boss.send(mute, "Count the bricks.")
        agmsg.wait(seconds=5)
        mason.read()
        mute.read()
        agmsg.wait(seconds=5)
        mason.send(boss, "It is laid.")
        mason.crash()
        agmsg.wait(minutes=1)
        boss.send(mason, "Lay the second course.")
    with copy_of(bb.root, agmsg.root, now=bb.now) as model:
        yield SimpleNamespace(model=model, row=row, refused=refused)
