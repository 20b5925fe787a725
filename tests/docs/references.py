"""Writes the generated parts of the docs. After changing a command's help, a rule's header or facts.sql, run:

python -m tests.docs.references
"""

import json
import re
from pathlib import Path

from typer.main import get_command

from sweeper.cli import make_app
from sweeper.detect.rules import load_rules
from sweeper.model.build import PARSER_TABLES
from sweeper.model.engine import builtin_sql

DOCS = Path(__file__).parents[2] / "docs/reference"
GENERATED = re.compile(r"(?s)(<!-- Generated from [^\n]*\n).*?(<!-- End of the generated part -->)")
TABLE = re.compile(r"(?ms)((?:^--[^\n]*\n)*)^CREATE TABLE facts\.(\w+) \((.*?)\);[ ]*(--[^\n]*)?")


def table(*rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def rule_reference():
    headers = [rule.header for _, rule in sorted(load_rules().rules.items())]
    meanings = {header.id: " ".join(header.meaning.split()) for header in headers}
    summary = [
        (f"[`{h.id}`](#{h.id})", h.severity, meanings[h.id].partition(". ")[0].rstrip(".") + ".") for h in headers
    ]
    yield table(("Rule", "When proven", "Finds"), *summary)
    for header in headers:
        yield f"### {header.id}"
        yield header.meaning.strip()
        if header.absorbs:
            yield f"It takes in the items of {', '.join(f'`{name}`' for name in header.absorbs)} that it causes."
        if header.blocks_sends:
            yield "Nothing is re-sent to an agent while it has such an incident."
        yield "**Look-alikes**"
        yield "\n".join(f"- {text}" for text in header.look_alikes)
        yield f"**What to do.** {header.advice.strip()}"
        yield f"**When it resolves.** {header.resolution}"
        settings = [(f"`{name}`", f"`{json.dumps(one.default)}`", one.about) for name, one in header.settings.items()]
        if settings:
            yield table(("Setting", "Default", "Meaning"), *settings)


def plain(comments):
    return " ".join(comments.replace("--", " ").split())


def columns(body):
    """A comment beside a column is about it, and so is one on the line above."""
    above = ""
    for line in body.splitlines():
        code, _, beside = line.partition("--")
        if not code.strip():
            above += beside
        for name, kind in re.findall(r"(\w+) ([\w\[\]]+)", code):
            yield name, kind, plain(above + beside)
            above = ""


def facts_reference():
    for above, name, body, beside in TABLE.findall(builtin_sql("facts.sql")):
        if name in PARSER_TABLES:
            yield f"### {name}"
            if about := plain(above + beside):
                yield about[0].upper() + about[1:].rstrip(".") + "."
            rows = [(f"`{column}`", kind, about) for column, kind, about in columns(body) if column != "source"]
            yield table(("Column", "Type", "Notes"), *rows)


def leaves(command, name="sweeper"):
    members = getattr(command, "commands", None)
    if not members:
        return [(name, command)]
    return [leaf for word, member in members.items() for leaf in leaves(member, f"{name} {word}")]


COMMANDS = dict(leaves(get_command(make_app())))


def command_reference():
    summary = [
        (f"[`{name}`](#{name.replace(' ', '-')})", command.get_short_help_str(limit=200))
        for name, command in COMMANDS.items()
    ]
    yield table(("Command", "Does"), *summary)
    for name, command in COMMANDS.items():
        context = command.context_class(command, info_name=name, terminal_width=110, max_content_width=110)
        yield f"## {name}"
        yield f"```text\n{command.get_help(context)}\n```"


REFERENCES = {"commands.md": command_reference, "rules.md": rule_reference, "parsers.md": facts_reference}


def up_to_date(name):
    text = "\n\n".join(REFERENCES[name]())
    return GENERATED.sub(lambda found: f"{found[1]}\n{text}\n\n{found[2]}", (DOCS / name).read_text(encoding="utf-8"))


if __name__ == "__main__":
    for page in REFERENCES:
        (DOCS / page).write_text(up_to_date(page), encoding="utf-8")
