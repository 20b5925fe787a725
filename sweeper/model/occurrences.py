"""Looks for the artifact of each occurrence of an expectation, and notes what a look can and cannot show."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sweeper.config.expect import Artifact
from sweeper.core.times import CLOCK_SLACK
from sweeper.sources.artifacts import Found, NoFolderError, find_commits, find_files, find_rows
from sweeper.store.observations import Observation, Observations, Watch

EARLY = timedelta(seconds=2)  # file systems and git round their times


@dataclass(frozen=True)
class Occurrence:
    id: str
    opened_at: datetime
    due_at: datetime
    next_at: datetime | None = None  # when the next one opened
    wake_id: str | None = None

    def is_over(self, moment: datetime) -> bool:
        """Tells whether what is made at that time is a later occurrence's."""
        return self.next_at is not None and moment >= max(self.next_at - EARLY, self.due_at)

    def takes(self, made_at: datetime) -> bool:
        return made_at >= self.opened_at - EARLY and not self.is_over(made_at)


def observe(
    artifact: Artifact,
    occurrences: Sequence[Occurrence],
    watch: Watch,
    book: Observations,
    now: datetime,
    *,
    live: bool,
) -> None:
    """Adds to `book` what a look shows now. Raises SourceError if the place cannot be read."""
    unmet = [o for o in occurrences if not (o.id in book.seen and book.seen[o.id].made_at)]
    if artifact.database:
        _observe_rows(artifact, [o for o in unmet if not (o.id in book.seen and o.is_over(now))], book, now)
        return
    since = min((o.opened_at for o in unmet), default=now) - EARLY
    if artifact.commit:
        found = find_commits(artifact.commit, artifact.branch, since)
    else:
        found = _files(artifact, since if live else None, watch)
        if not live and any(one.fits for one in found):
            return  # a copy's times are those of the copying
    found = sorted((f for f in found if f.made_at <= (now + CLOCK_SLACK if live else now)), key=lambda f: f.made_at)
    for occurrence in unmet:
        first = next((one for one in found if one.fits and occurrence.takes(one.made_at)), None)
        overwritten = live and artifact.file and found and occurrence.is_over(found[-1].made_at)
        if first:
            book.add(occurrence.id, Observation(now, first.made_at, first.place, first.locator))
            watch.has_seen = True
        elif now >= occurrence.due_at and not overwritten and occurrence.id not in book.seen:
            book.add(occurrence.id, Observation(now, place=str(artifact.file or artifact.commit)))


def _files(artifact: Artifact, since: datetime | None, watch: Watch) -> list[Found]:
    """Looks for an occurrence's files.

    A folder that has never held an artifact may be for the agent to make. One that has vanished is a fault.
    """
    assert artifact.file
    try:
        return find_files(artifact.file, artifact.contains, since)
    except NoFolderError:
        if watch.has_seen:
            raise
        return []


def _observe_rows(artifact: Artifact, unmet: Sequence[Occurrence], book: Observations, now: datetime) -> None:
    """Looks for an occurrence's rows.

    A row has no time that sweeper knows, so one first seen after the next occurrence began may be either's.
    """
    assert artifact.database and artifact.sql
    answers = find_rows(artifact.database, artifact.sql, [*(o.opened_at for o in unmet), now])  # the last tests the sql
    for occurrence, has_row in zip(unmet, answers, strict=False):
        if has_row and not occurrence.is_over(now):
            made_at = now if occurrence.id in book.seen else min(now, occurrence.due_at)
            book.add(occurrence.id, Observation(now, made_at, str(artifact.database), "a row"))
        elif not has_row and now >= occurrence.due_at and occurrence.id not in book.seen:
            book.add(occurrence.id, Observation(now, place=str(artifact.database)))
