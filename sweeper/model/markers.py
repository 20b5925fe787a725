"""Lets a marker stand for its work after the source was renamed, which changes the id that the marker was made of."""

from sweeper.model.engine import Engine, quoted
from sweeper.store.actions import load_attempts
from sweeper.store.state import State


def follow_markers(engine: Engine, state: State) -> None:
    """Teaches `ref_in` the markers that were sent under another name."""
    sent = {(attempt.marker, attempt.item_id) for attempt in load_attempts(state) if attempt.marker}
    sql = """
        SELECT substr(marker, 9, 12) AS old, min(marker_ref(id)) AS new
        FROM (SELECT unnest($1) AS marker, unnest($2) AS id) GROUP BY old HAVING old <> new
    """
    if moved := engine.rows(sql, *map(list, zip(*sent, strict=True))) if sent else []:
        refs = ", ".join(f"{quoted(row['old'])}: {quoted(row['new'])}" for row in moved)
        own = "substr(marker, 9, 12)"
        engine.db.execute(f"CREATE OR REPLACE MACRO main.ref_in(marker) AS coalesce(MAP {{{refs}}}[{own}], {own})")
