"""The process that answers one call. Its arguments are the file that holds the call, and the file for the answer."""

import gc
import json
import os
import pickle
import signal
import sys
from pathlib import Path
from typing import Any

import msgspec

from sweeper.config.keys import known_keys
from sweeper.core.errors import SweeperError
from sweeper.core.masking import Masker
from sweeper.core.safe_text import one_line
from sweeper.mcp.bounds import bounded
from sweeper.mcp.calls import Call
from sweeper.mcp.tools import TOOLS

_LONGEST_ERROR = 1000
_GRACE = 10  # seconds


def answer(call: Call) -> dict[str, Any]:
    masker = Masker(known_keys(call.config, os.environ))
    try:
        return bounded(msgspec.to_builtins(TOOLS[call.tool](call, **call.arguments)), masker)
    except SweeperError as error:
        return {"error": masker.text(one_line(str(error)))[:_LONGEST_ERROR]}


def main(asked: Path, answered: Path) -> None:
    call = pickle.loads(asked.read_bytes())
    signal.alarm(call.limits.seconds + _GRACE)  # in case the server is killed before it can end this
    answered.write_text(json.dumps(answer(call)))
    gc.freeze()  # or Python would search all that it holds for garbage, just before it ends


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
