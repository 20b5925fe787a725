"""The forms that a report can take."""

from enum import StrEnum


class Form(StrEnum):
    HTML = "html"
    JSON = "json"
    MARKDOWN = "markdown"
