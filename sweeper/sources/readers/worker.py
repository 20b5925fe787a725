"""Runs a generator function in a second process, which ends as soon as the first does.

The worker is a new interpreter, not a fork, so it has none of the sweep's locks or keys. Tasks and results go over a
private socket. It writes no file: only the sweep commits what it has read.
"""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from selectors import EVENT_READ, DefaultSelector
from threading import Thread
from typing import Any

_HEADER = 8  # bytes that give a message's length


class WorkerError(Exception):
    """The worker could not start, or ended early."""


class Worker:
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self.tasks = 0  # those whose results have not all been received

    def submit(self, function: Callable[..., Iterable[Any]], *arguments: object) -> None:
        try:
            self._channel.sendall(_packed((function, arguments)))
        except OSError as error:
            raise WorkerError from error
        self.tasks += 1

    def has_result(self) -> bool:
        with DefaultSelector() as selector:
            selector.register(self._channel, EVENT_READ)
            return bool(selector.select(0))

    def receive(self) -> Any:
        """Waits for the next thing that a task yields. None marks the end of a task."""
        result = _receive(self._channel)
        if result is None:
            self.tasks -= 1
        return result


@contextmanager
def start_worker() -> Iterator[Worker]:
    ours, theirs = socket.socketpair()
    with ours:
        try:
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],  # -P: no module is taken from the current folder
                    env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
        except OSError as error:
            raise WorkerError from error
        with process:
            try:
                yield Worker(ours)
            finally:
                process.kill()


def _packed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(_HEADER) + data


def _receive(channel: socket.socket) -> Any:
    return pickle.loads(_exactly(channel, int.from_bytes(_exactly(channel, _HEADER))))


def _exactly(channel: socket.socket, size: int) -> bytes:
    """Reads in one call if it can, since after each call a thread must wait for its turn to run Python."""
    data = b""
    with suppress(OSError):
        while len(data) < size and (more := channel.recv(size - len(data), socket.MSG_WAITALL)):
            data += more
    if len(data) < size:
        raise WorkerError
    return data


def _serve(channel: socket.socket) -> None:
    tasks: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                tasks.put(_receive(channel))
        finally:
            os._exit(0)  # the system closes the other end when the sweep ends, however it ends

    Thread(target=listen, daemon=True).start()
    with ThreadPoolExecutor(1) as sender:
        sending = sender.submit(channel.sendall, b"")
        while True:
            function, arguments = tasks.get()
            for result in function(*arguments):
                message = _packed(result)
                sending.result()  # it runs one result ahead, and no further
                sending = sender.submit(channel.sendall, message)
            sender.submit(channel.sendall, _packed(None))


if __name__ == "__main__":
    _serve(socket.socket(fileno=0))
