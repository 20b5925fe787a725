import errno
import shutil
import threading

import pytest
from watchdog.observers import Observer

from sweeper.sources.parsing.catalog import load_parsers
from sweeper.sweep.watch.events import FileEvents
from sweeper.sweep.watch.survey import take_survey


class Rig:
    def __init__(self, config, **options):
        self.config, self.woken = config, threading.Semaphore(0)
        self.events = FileEvents(self.woken.release, **options)

    def follow(self):
        return self.events.follow(take_survey(self.config, load_parsers()))

    def hears(self, path):
        path.parent.mkdir(exist_ok=True)
        path.write_text("{}\n")
        while self.woken.acquire(timeout=20):
            if str(path) in self.events.take():
                return True
        return False


@pytest.fixture
def rig(config):
    rig = Rig(config)
    yield rig
    rig.events.close()


def test_a_new_file_in_a_new_folder_is_heard(rig, fleet):
    assert rig.follow() is None
    assert rig.hears(fleet.claude_home / "projects" / "-new" / "a.jsonl")


def test_a_folder_that_was_replaced_is_heard_again(rig, fleet, tmp_path):
    rig.follow()
    shutil.copytree(fleet.claude_home.rename(tmp_path / "old"), fleet.claude_home)
    rig.follow()
    assert rig.hears(fleet.claude_home / "projects" / "-new" / "a.jsonl")


def test_exhausted_watches_are_explained_and_tried_again(config, fleet):
    class Exhausted(Observer):
        def schedule(self, *_, **__):
            raise OSError(errno.ENOSPC, "inotify watch limit reached")

    observers = iter([Exhausted(), Observer()])
    rig = Rig(config, make_observer=lambda: next(observers))
    assert "raise fs.inotify.max_user_watches" in rig.follow()
    assert rig.follow() is None
    assert rig.hears(fleet.root / "logs" / "api.log")
    rig.events.close()
