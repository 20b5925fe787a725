"""Renders an operator's Jinja template for a webhook's body. Every value is escaped for the content type."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote_plus

from sweeper.alerts.http import DeadError
from sweeper.core.documents import read_text
from sweeper.core.errors import UsageError, first_line


class BodyTemplate:
    def __init__(self, path: Path, content_type: str) -> None:
        self.source, self._path, self._type = read_text(path), path, content_type.lower()

    def check(self, payload: Mapping[str, object]) -> None:
        try:
            self.render(payload)
        except DeadError as error:
            raise UsageError(str(error)) from None

    def render(self, payload: Mapping[str, object]) -> bytes:
        import jinja2  # most sweeps send nothing

        class Environment(jinja2.Environment):
            def getattr(self, obj: object, attribute: str) -> object:
                """Prefers a key to an attribute: `incident.items` is the field, not the method that every dict has."""
                return self.getitem(obj, attribute)

        markup = "xml" in self._type or "html" in self._type
        environment = Environment(undefined=jinja2.StrictUndefined, autoescape=markup, finalize=self._escape())
        try:
            body = environment.from_string(self.source).render(payload)
        except Exception as error:  # a template is a program, and can raise anything
            line = f"line {error.lineno}: " if isinstance(error, jinja2.TemplateSyntaxError) else ""
            raise DeadError(f"{self._path}: {line}{first_line(error)}; mend that template") from None
        try:
            if "json" in self._type:
                json.loads(body)
        except ValueError as error:
            raise DeadError(f"{self._path}: does not give JSON ({error}); mend it, or set content_type") from None
        return body.encode(errors="replace")

    def _escape(self) -> Callable[[object], object]:
        def escape(value: object) -> object:
            if hasattr(value, "__html__"):  # it came from `tojson` or `safe`
                return value
            if "json" in self._type and isinstance(value, str):
                return json.dumps(value, ensure_ascii=False)[1:-1]
            if "json" in self._type and isinstance(value, dict | list | bool | None):
                return json.dumps(value, ensure_ascii=False)
            return quote_plus(str(value)) if "urlencoded" in self._type else value

        return escape
