"""The kinds of value that several config tables share."""

from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(pattern=r"^[^\s/|\[\]]+$")]
