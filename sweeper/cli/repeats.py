"""Refuses an option that is given twice and takes one value. Others repeat, so keeping the last would mislead."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand, TyperOption

from sweeper.core.errors import UsageError


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(given).items():
            if times > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                raise UsageError(f"{option.opts[0]} is given {times} times, and `{ctx.command_path}` takes one")
        return super().parse_args(ctx, args)
