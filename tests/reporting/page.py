"""Reads a report as a person would."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """A report's elements, and the words in each of its sections."""

    def __init__(self, source):
        super().__init__()
        self.source, self.elements, self._words, self._section = source, [], {}, "header"
        self.feed(source.replace("</dt>", " </dt>").replace("<title>", "<title> "))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag == "script":
            self._section = None
        elif tag in ("section", "header", "footer"):
            self._section = dict(attrs).get("id", tag)
            self._words[self._section] = ""

    def handle_data(self, data):
        if self._section in self._words:
            self._words[self._section] += data

    @property
    def sections(self):
        return {name: " ".join(text.split()) for name, text in self._words.items()}
