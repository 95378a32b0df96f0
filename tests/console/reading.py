"""A page as someone would read it, and its form as a browser would send it."""

from html.parser import HTMLParser
from urllib.parse import unquote, urljoin


class Page(HTMLParser):
    def __init__(self, web, response):
        super().__init__()
        self._web, self._select, self._error, self._words = web, None, None, []
        self.status, self.html, self.url = response.status_code, response.text, str(response.url)
        self.fields, self.errors, self.links = {}, {}, []
        self.feed(response.text)
        self.text = " ".join("".join(self._words).split())

    @classmethod
    def at(cls, web, address):
        return cls(web, web.get(address))

    def send(self, typed=None, files=None, **more):
        """A value of `None` clears a tick."""
        fields = {
            name: value for name, value in (self.fields | (typed or {}) | more).items() if value is not None
        }
        return Page(self._web, self._web.post(self.action, data=fields, files=files))

    def agree(self):
        """Tick each question, and send the form again."""
        return self.send({name: "on" for name in self.errors if name.startswith("sure:")})

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and given.get("type") in ("checkbox", "radio"):
            if "checked" in given:
                self.fields[given["name"]] = given.get("value", "on")
        elif tag == "input" and given.get("type") not in ("search", "file"):
            self.fields[given["name"]] = given.get("value", "")
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and self._select and (self._select not in self.fields or "selected" in given):
            self.fields[self._select] = given["value"]
        elif tag == "p" and given.get("id", "").endswith("-error"):
            self._error = unquote(given["id"].removesuffix("-error"))
        elif tag == "form" and given.get("method") == "post":
            self.action = urljoin(self.url, given["action"])
        elif tag == "a":
            self.links.append(given["href"])

    def handle_endtag(self, tag):
        self._select = None if tag == "select" else self._select
        self._error = None if tag == "p" else self._error
        self._words.append("" if tag == "a" else " ")

    def handle_data(self, data):
        self._words.append(data)
        if self._error is not None:
            self.errors[self._error] = self.errors.get(self._error, "") + data
