"""Finds this machine's name."""

import functools
import socket
import subprocess
import sys


@functools.cache
def machine_name(platform: str = sys.platform, scutil: str = "/usr/sbin/scutil") -> str:
    """Gives a name that is the same on every network. A Mac whose owner set no host name takes each network's."""
    for key in ("HostName", "LocalHostName") if platform == "darwin" else ():
        asked = subprocess.run([scutil, "--get", key], capture_output=True, text=True, errors="replace", timeout=10)
        if not asked.returncode and asked.stdout.strip():
            return asked.stdout.strip()
    return socket.gethostname()
