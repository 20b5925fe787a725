"""The rows of a Codex rollout. The first argument of each is its time, in seconds."""

import json

import zstandard

from tests.parsers.model import epoch, iso


def row(t, kind, **payload):
    return {"timestamp": iso(t), "type": kind, "payload": payload}


def header(t, thread="main", source="cli", **more):
    return row(t, "session_meta", id=f"AGENT-{thread}", cwd="/work/AGENT", timestamp=iso(t), source=source, **more)


def event(t, kind, turn=None, **more):
    return row(t, "event_msg", type=kind, **more, **({"turn_id": f"AGENT-{turn}"} if turn else {}))


def starts(t, turn="a"):
    return event(t, "task_started", turn, started_at=int(epoch(t)))


def ends(t, turn="a", answer="Done.", **more):
    return event(t, "task_complete", turn, last_agent_message=answer, **more)


def message(t, role, text):
    return row(t, "response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


def prompt(t, text, turn="a"):
    typed = {"type": "UserMessage", "id": f"item-{t}", "content": [{"type": "text", "text": text}]}
    return [message(t, "user", text), event(t, "item_completed", turn, item=typed)]


def legacy_prompt(t, text):
    return [message(t, "user", text), event(t, "user_message", message=text)]


def says(t):
    return message(t, "assistant", "Done.")


def answers(t, phase="final_answer"):
    return row(t, "response_item", type="message", role="assistant", content=[{"text": "Done."}], phase=phase)


def item(t, kind, turn="a"):
    return event(t, "item_completed", turn, item={"type": kind})


def calls(t, tool="shell", kind="function_call", **arguments):
    return row(t, "response_item", type=kind, name=tool, call_id="call-1", arguments=json.dumps(arguments))


def returns(t, output="ok", kind="function_call_output"):
    return row(t, "response_item", type=kind, call_id="call-1", output=output)


def numbered(*rows):
    """The newest versions number their lines."""
    return [one | {"ordinal": number} for number, one in enumerate(rows)]


def restamped(t, rows):
    return [one | {"timestamp": iso(t)} for one in rows]


def write(home, agent, number, rows, folder="sessions/2026/05/04", packed=False):
    path = home / folder / f"rollout-2026-05-04T02-00-0{number}-{agent}.jsonl{'.zst' * packed}"
    path.parent.mkdir(parents=True, exist_ok=True)
    text = "".join(f"{one if isinstance(one, str) else json.dumps(one)}\n" for one in rows).replace("AGENT", agent)
    path.write_bytes(zstandard.compress(text.encode()) if packed else text.encode())
