"""Describes the tools to an MCP client. Their docstrings are what an agent reads."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
import msgspec
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from sweeper.config import Config
from sweeper.core.errors import SweeperError
from sweeper.core.resources import own_version
from sweeper.forensics.scope import Scope
from sweeper.mcp import answers
from sweeper.mcp.calls import Call, Limits, run_call

A = TypeVar("A", bound=answers.Answer)
Configure = Callable[[], tuple[Config, Scope]]

_INSTRUCTIONS = (
    "sweeper knows what work each agent of this fleet was given, and whether it was finished. After a crash, a "
    "restart or a fresh start, call `owed`. When you have finished a lost item, call `done`, or it may be sent "
    "again. Before you repeat a request to another agent, call `waiting`. No tool sends anything."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_WRITES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)


def make_server(configure: Configure, agent: str | None = None, limits: Limits = Limits()) -> MCPServer:  # noqa: B008
    """Makes the MCP server.

    `configure` is called for each call, so a fault in the config reaches the agent, and a change takes effect.
    """
    server = MCPServer("sweeper", instructions=_INSTRUCTIONS, version=own_version(), log_level="WARNING")
    tools = _Tools(configure, agent, limits)
    reading = (tools.owed, tools.waiting, tools.trace, tools.status, tools.incidents, tools.query)
    for tool in (*reading, tools.expect, tools.done):
        server.add_tool(tool, description=inspect.getdoc(tool), annotations=_READS if tool in reading else _WRITES)
    return server


class _Tools:
    def __init__(self, configure: Configure, agent: str | None, limits: Limits) -> None:
        self._configure, self._agent, self._limits = configure, agent, limits
        self._one_at_a_time = anyio.Lock()

    async def owed(self, context: Context, agent: str | None = None) -> answers.Owed:
        """List the work that you have not finished, oldest first, with what an earlier session of yours lost.

        An item whose `state` is lost is yours to finish. Part of it may have been done, so check first. If it has
        `withheld`, that is why sweeper would not hand it over: ask its sender before you take it up.
        With `agent`, it lists that agent's work, which is not yours to take.
        """
        return await self._run("owed", answers.Owed, context, agent=agent)

    async def waiting(self, context: Context, agent: str | None = None) -> answers.Waiting:
        """List what you, or `agent`, asked of others, and how each stands: waiting, running, done, lost or withdrawn.

        What is unfinished comes first. sweeper may re-send a lost request itself.
        """
        return await self._run("waiting", answers.Waiting, context, agent=agent)

    async def trace(self, context: Context, text: str, agent: str | None = None) -> answers.Trace:
        """Tell step by step what became of a message or a wake. `text` is a phrase from it, or an id.

        With `agent`, it looks only at work for that agent.
        """
        return await self._run("trace", answers.Trace, context, text=text, agent=agent)

    async def status(self, context: Context) -> answers.Status:
        """Show each agent's state now, and who waits on whom."""
        return await self._run("status", answers.Status, context)

    async def incidents(
        self, context: Context, agent: str | None = None, closed_too: bool = False
    ) -> answers.Incidents:
        """List the open incidents as the last sweep left them, gravest first. `agent` may be a pattern with *."""
        return await self._run("incidents", answers.Incidents, context, agent=agent, closed_too=closed_too)

    async def query(self, context: Context, sql: str) -> answers.Rows:
        """Run DuckDB SQL over the fleet's history: work, messages, turns, wakes, agents, incidents and more.

        SHOW TABLES and DESCRIBE work explain them. It gives at most 100 rows, reads no file, and changes nothing.
        """
        return await self._run("query", answers.Rows, context, sql=sql)

    async def expect(
        self,
        context: Context,
        by: str | None = None,
        agent: str | None = None,
        message_to: str | None = None,
        file: str | None = None,
        commit: str | None = None,
        note: str = "",
        drop: str | None = None,
    ) -> answers.Expectations:
        """Set a deadline for `agent` (default: you). If it is missed, sweeper opens an incident and may tell a person.

        `by` is like 2h, 17:00 (UTC) or 2026-07-10 17:00 CEST. Expect one thing: a message to `message_to` (default:
        to you), a `file`, or a commit in the repository `commit`. It does not ask the agent; do that yourself.
        With no arguments it lists those that you set or owe. `drop` withdraws one that you set, by its id.
        """
        artifact = {"message_to": message_to, "file": file, "commit": commit}
        return await self._run(
            "expect", answers.Expectations, context, by=by, agent=agent, note=note, drop=drop, **artifact
        )

    async def done(self, context: Context, id: str) -> answers.Done:
        """Close an item of your own, by its id from `owed`, once it is finished or unwanted. It is never re-sent."""
        return await self._run("done", answers.Done, context, wanted=id)

    async def _run(self, tool: str, shape: type[A], context: Context, **arguments: object) -> A:
        try:
            async with self._one_at_a_time:
                config, scope = await anyio.to_thread.run_sync(self._configure)
                call = Call(tool, arguments, config, scope, self._agent, _session_of(context), self._limits)
                return msgspec.convert(await run_call(call), shape)
        except SweeperError as error:
            raise ToolError(str(error)) from None


def _session_of(context: Context) -> str | None:
    """Returns the caller's session, if the call names it. Codex does; Claude Code is known by its process."""
    meta: dict[str, Any] = dict(context.request_context.meta or {})
    return str(meta["threadId"]) if meta.get("threadId") else None
