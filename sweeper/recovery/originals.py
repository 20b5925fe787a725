"""Fetches the text to re-send. The evidence has its secrets masked, so the text comes from the source."""

import re
from collections.abc import Sequence
from pathlib import Path

from sweeper.core.errors import SourceError
from sweeper.core.masking import MASK
from sweeper.recovery.plan import PlannedSend
from sweeper.sources.finding import Source
from sweeper.sources.parsing.spec import ParserSpec
from sweeper.sources.readers.originals import find_unmasked, read_original
from sweeper.store.holds import load_holds
from sweeper.store.state import State


def original_text(send: PlannedSend, state: State, sources: Sequence[Source]) -> str:
    work, origin = send.work, send.work.origin
    hold = load_holds(state).get(work.id)
    if hold and hold.body and not work.held:
        return hold.body
    parser = next((source.parser for source in sources if source.name == send.agent.fleet), None)
    if origin and parser and not (hold and hold.withdrawn):
        text = read_original(
            parser.spec.streams[origin.stream], Path(origin.file), origin.key, origin.column, origin.path
        )
        if text is None:
            raise SourceError(f"{origin.file}: no longer holds row {origin.key}; send it by hand if it is still wanted")
        text = _without_header(text, work.body, parser.spec)
        return text or send.item.text  # a fleet may put its own words in place of an empty prompt
    line = re.fullmatch(r"line (\d+)", work.cited_place or "") if MASK in work.body else None
    if line and work.cited_file and (text := find_unmasked(Path(work.cited_file), int(line[1]), work.body)):
        return text
    if MASK in work.body or not work.body:
        raise SourceError(f"no store holds the whole text of item {work.marker_ref}; ask its sender to send it again")
    return work.body  # masking changed nothing, so this is the text that the transcript holds


def _without_header(text: str, body: str, spec: ParserSpec) -> str:
    """Takes the fleet's header off a text.

    A store may hold a message as its session got it. `body` is what the parser made of that.
    """
    for envelope in spec.envelopes.values():
        if re.match(envelope.header, text) and text.partition("\n")[0] != body.partition("\n")[0]:
            return text.partition("\n")[2]
    return text
