"""File events, from watchdog. They only make a watch prompt: its passes find whatever they miss."""

import errno
import os
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from sweeper.core.errors import first_line
from sweeper.sweep.watch.survey import Folder, Survey

# Opening and closing are left out, or sweeper's own reading would wake it.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
]
_FIXES = {errno.ENOSPC: "raise fs.inotify.max_user_watches", errno.EMFILE: "raise fs.inotify.max_user_instances"}
_MOST_PATHS = 10_000


class FileEvents(events.FileSystemEventHandler):
    def __init__(self, wake: Callable[[], None], make_observer: Callable[[], BaseObserver] = Observer) -> None:
        self._wake, self._make_observer = wake, make_observer
        self._observer: BaseObserver | None = None
        self._folders: frozenset[Folder] = frozenset()
        self._paths: set[str] = set()

    def follow(self, survey: Survey) -> str | None:
        """Watches the survey's folders, unless it already does. Returns why it cannot."""
        if self._folders == survey.folders and self._is_working():
            return None
        self.close()
        self._folders, self._observer = survey.folders, self._make_observer()
        try:
            self._observer.start()
            for folder in survey.folders:
                self._observer.schedule(self, str(folder.path), recursive=folder.deep, event_filter=_KINDS)
        except OSError as error:
            self.close()  # the fleet may need the watches that it did get
            fix = _FIXES.get(error.errno or 0, "check the sources' folders")
            return f"file events are not available ({first_line(error)}), so news waits for the next pass; {fix}"
        return None

    def take(self) -> list[str]:
        """Returns the paths that changed since the last call."""
        return [self._paths.pop() for _ in range(len(self._paths))]

    def close(self) -> None:
        observer, self._observer = self._observer, None
        if observer and observer.is_alive():
            observer.stop()
            observer.join()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """Runs in watchdog's thread."""
        path = os.fsdecode(event.dest_path or event.src_path)
        if path not in self._paths and len(self._paths) < _MOST_PATHS:
            self._paths.add(path)
            self._wake()

    def _is_working(self) -> bool:
        observer = self._observer
        return bool(observer and observer.is_alive() and all(emitter.is_alive() for emitter in observer.emitters))
