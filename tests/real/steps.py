"""What the stories share: the model's usual behaviour, and steps that they all take."""

import html
import re
import time
import uuid

from tests.real.model import Call, Hang, Say, Shell

JOB = "Deploy release 4.2 to staging.\nThen run the smoke tests, and tell me which of them fail."


def works(request):
    """It starts a Monitor or follows a pointer when it is told to, and runs a tool for a job."""
    if request.follows_a_tool:
        return Say("Done.")
    if asked := re.search(r"Monitor this: (.+)", request.news):
        return Call("Monitor", {"command": asked[1], "description": "agmsg inbox stream", "timeout_ms": 1_800_000})
    if pointer := re.search(r"<event>[^`\n]*`([^`\n]+)`", request.news):
        return Shell(html.unescape(pointer[1]))
    if "continue" in [entry.text.strip() for entry in request.new] or "Deploy release" in request.news:
        return Shell("echo deployed >> deploys.log")
    return Say("Noted.")


def kill_mid_turn(cli, hand_over):
    """The model takes the job in and runs one tool, and the CLI is killed as it waits for the next step."""
    mark = uuid.uuid4().hex
    cli.box.model.script = lambda request: Hang() if request.follows_a_tool else Shell(f"echo {mark} | tr a-f A-F")
    hand_over()
    cli.until(lambda: mark.upper() in cli.heard()[-1].news, "its model has the tool's output")
    cli.until(lambda: mark.upper() in cli.transcripts(), "its transcript has the tool's output")
    time.sleep(4)  # sweeper trusts a start time to 2 s, so a CLI that came back any sooner could be running the turn
    cli.kill()
    cli.box.model.script = works


def copies(cli, text):
    """How often the whole text is in what the model was last sent. A resumed session's includes the first hand-over."""
    history = cli.heard()[-1].history if cli.heard() else ()
    return sum(entry.text.replace("\\n", "\n").count(text) for entry in history if entry.role != "assistant")


def from_sweeper(cli):
    """How many messages its Monitor has passed on from sweeper."""
    return sum(entry.text.count("| sweeper →") for entry in cli.heard()[-1].history if entry.role == "user")


def drain(cli, crew=None, sender=None):
    """Sends a last word the way that a re-send goes. Once the model has that, it has whatever went before."""
    if crew:
        crew.send(sender, cli, "That is all for today.")
        cli.until(lambda: copies(cli, "That is all for today."), "its model has the last word")
    else:
        cli.prompt("That is all for today.")
