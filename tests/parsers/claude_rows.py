"""The rows of a Claude Code transcript. The first argument of each is its time, in seconds."""

import json

from tests.parsers.model import iso


def row(t, kind, **more):
    return {"type": kind, "uuid": f"{kind}-{t}", "timestamp": iso(t), "isSidechain": False} | more


def user(t, content, **more):
    return row(t, "user", message={"role": "user", "content": content}, **more)


def prompt(t, text, source="typed", **more):
    return user(t, text, origin={"kind": "human"}, promptSource=source, **more)


def assistant(t, block, stop, model="stand-in", **more):
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": more.pop("response", f"msg-{t}"), "model": model, "content": [block], "usage": usage}
    return row(t, "assistant", message=message | {"stop_reason": stop}, **more)


def says(t, text="Done.", stop="end_turn", **more):
    return assistant(t, {"type": "text", "text": text}, stop, **more)


def calls(t, tool="Bash", stop="tool_use", command="make", **more):
    return assistant(t, {"type": "tool_use", "id": "call-1", "name": tool, "input": {"command": command}}, stop, **more)


def returns(t, content="ok"):
    return user(t, [{"type": "tool_result", "tool_use_id": "call-1", "content": content}])


def system(t, subtype="turn_duration", **more):
    return row(t, "system", subtype=subtype, **more)


def api_error(t, error, status):
    more = {"isApiErrorMessage": True, "error": error, "apiErrorStatus": status}
    return says(t, f"API Error: {status}", "stop_sequence", model="<synthetic>", **more)


def resumed(t):
    return says(t, "No response requested.", "stop_sequence", model="<synthetic>", isApiErrorMessage=False)


def queue(t, operation, content=None):
    return {"type": "queue-operation", "operation": operation, "timestamp": iso(t)} | (
        {"content": content} if content else {}
    )


def aside(t, text, **more):
    return user(t, text, isMeta=True, **more)


def fires(t, text):
    queued = [queue(t, "enqueue", text), queue(t, "dequeue"), system(t, "scheduled_task_fire")]
    return [*queued, aside(t, text, promptSource="system", scheduledTaskId="0a1b2c3d")]


def command(t, name, arguments=""):
    tags = {"message": name, "name": f"/{name}", "args": arguments}
    return user(t, "\n".join(f"<command-{tag}>{text}</command-{tag}>" for tag, text in tags.items()))


def absorbed(t, text):
    return row(t, "attachment", attachment={"type": "queued_command", "prompt": text})


def write(home, agent, name, rows):
    path = home / "projects" / f"-work-{agent}" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    common = {"cwd": f"/work/{agent}", "sessionId": path.stem, "version": "2.1.0"}

    def line(one):
        if isinstance(one, str):
            return one
        return json.dumps(common | one | {"uuid": f"{agent}-{one['uuid']}"} if "uuid" in one else one)

    path.write_text("".join(f"{line(one)}\n" for one in rows))
