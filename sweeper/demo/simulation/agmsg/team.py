"""A team and its roster."""

import json
from pathlib import Path

from sweeper.demo.simulation.agmsg.member import Member, Mode
from sweeper.demo.simulation.agmsg.site import Site, TeamBase
from sweeper.demo.simulation.agmsg.stores import Generation, stamp


class Team(TeamBase):
    def __init__(self, agmsg: Site, name: str, *, id_keyed: bool) -> None:
        super().__init__(agmsg, name, None if agmsg.generation is Generation.LEGACY else agmsg.ids.uuid(), id_keyed)
        if id_keyed and not self.id:
            raise ValueError("a team from before 1.2 has no ids to name its locks by")
        self.members: dict[str, Member] = {}
        self._retired: dict[str, dict[str, str]] = {}
        self._created_at = stamp(agmsg.clock)
        self._folder = agmsg.root / "teams" / name
        self._folder.mkdir(parents=True)

    def join(
        self,
        name: str,
        kind: str = "claude-code",
        mode: Mode = Mode.MONITOR,
        *,
        start: bool = True,
        project: Path | None = None,
    ) -> Member:
        """Adds a member. `kind` is agmsg's type, such as `codex`, `gemini`, or `agmsg-app` for a person."""
        member = self.members[name] = Member(self, name, kind, mode, project)
        self._write_config()
        if self.id:
            joined = {"type": "member_joined", "id": self.agmsg.ids.uuid(), "member_id": member.id, "name": name}
            with (self._folder / "roster.jsonl").open("a", encoding="utf-8") as roster:
                roster.write(_line({**joined, "at": stamp(self.agmsg.clock)}))
        if start and mode is Mode.MONITOR:
            member.start()
        return member

    def leave(self, member: Member) -> None:
        del self.members[member.name]
        self._retired[member.name] = {"member_id": member.id}
        self._write_config()

    def _write_config(self) -> None:
        agents = {
            name: {
                **({"member_id": member.id} if self.id else {}),
                "registrations": [{"type": member.kind, "project": str(member.project)}],
            }
            for name, member in self.members.items()
        }
        config: dict[str, object] = {"name": self.name, "agents": agents, "created_at": self._created_at, "renamed": []}
        if self.id:
            config |= {"team_id": self.id, "retired_members": self._retired}
        if self.agmsg.generation is Generation.PER_TEAM:
            config["drivers"] = {"partition": "per-team"}
        (self._folder / "config.json").write_text(_line(config), encoding="utf-8")


def _line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) + "\n"
