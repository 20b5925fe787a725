"""A fleet's writer, in a process of its own: SQLite's locks do not tell apart two users within one process."""

import hashlib
import subprocess
import sys

SCHEMA = "CREATE TABLE jobs (id INTEGER, text TEXT, secret TEXT DEFAULT 'never read');"
_OBEYING = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
for line in sys.stdin:
    for statement in line.split(";"):
        db.execute(statement).fetchall()
    print("ok", flush=True)
db.close()
"""


def insert(*ids):
    return "INSERT INTO jobs (id, text) VALUES " + ", ".join(f"({n}, 'job {n}')" for n in ids) + ";"


class Writer:
    def __init__(self, path, journal):
        command = [sys.executable, "-S", "-c", _OBEYING, path]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.run(f"PRAGMA journal_mode = {journal}; PRAGMA synchronous = OFF; {SCHEMA}")

    def run(self, sql):
        print(sql, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "ok\n"

    def close(self):
        self.process.communicate()

    def crash(self):
        self.process.kill()
        self.process.communicate()


def fingerprint(folder):
    """Every file's name, mtime and bytes."""
    return {p.name: (p.stat().st_mtime_ns, hashlib.sha256(p.read_bytes()).hexdigest()) for p in folder.iterdir()}
