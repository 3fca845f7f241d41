"""The text of URIs: their parts, and how to show them without credentials."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

# Any other option in a query may be a secret, such as a signature.
_PUBLIC_OPTIONS = {"endpoint_override", "region", "scheme", "retry_limit_seconds", "allow_bucket_creation"}
# A secret may hold any character, even those that end it for a strict parser. So it reaches to the last "@".
_URI = re.compile(
    r"(?P<scheme>[a-z][\w+.-]*)://(?:(?P<user>[^/:@]+:.*|[^/:@]+)@(?=[\w.:-]+(?:[/?]|$)))?(?P<path>[^?]*)\??(?P<query>.*)",
    re.I | re.S,
)
_STORE = r"(?:s3a?|gc?s)"
_NEARLY_A_SCHEME = rf"(?:[a-z][\w+.-]+(?:[:;][/\\]+|//)|{_STORE}[:/])"
_MISTYPED = re.compile(rf"{_STORE}(?:[:;][/\\]|//)|{_NEARLY_A_SCHEME}[^\s/:@]+:\S*@", re.I)
_USER = re.compile(rf"((?<![\w./-]){_NEARLY_A_SCHEME}|://)[^\s/:@]+:\S*@|(://)[^\s/:@]+@", re.I)
_QUERY = re.compile(r"(:/[^\s?]*)\?(\w[\w.-]*=[^\s'\"]*)")


class Uri(NamedTuple):
    scheme: str
    user: str
    path: str
    query: str

    def __str__(self) -> str:
        """In full, with the escapes that a strict parser needs."""
        user = ":".join(quote(unquote(part), safe="") for part in self.user.split(":", 1))
        path = quote(self.path, safe="/:%")
        return f"{self.scheme}://{user}{'@' if user else ''}{path}{'?' if self.query else ''}{self.query}"


def parse_uri(text: str) -> Uri | None:
    parts = _URI.fullmatch(text)
    return parts and Uri(parts["scheme"].lower(), parts["user"] or "", parts["path"], parts["query"])


def is_mistyped_uri(text: str) -> bool:
    """Such as `s3:/bucket`, which would otherwise name a local folder."""
    return not parse_uri(text) and bool("://" in text or _MISTYPED.match(text))


def public_query(query: str) -> str:
    """The options that may be shown, with their question mark."""
    options = [option for option in query.split("&") if option.partition("=")[0] in _PUBLIC_OPTIONS]
    return "?" + "&".join(re.sub("=.*(@|%40)", "=", option) for option in options) if options else ""


def without_credentials(text: str) -> str:
    """Any text, with each URI in it reduced to what may be shown and stored. A URI may be mistyped."""
    text = _USER.sub(lambda found: found[1] or found[2], text)
    return _QUERY.sub(lambda found: found[1] + public_query(found[2]), text)


def below(folder: str, name: str) -> str:
    """The path or URI of something in a folder. A URI keeps its credentials and options."""
    uri = parse_uri(folder)
    return str(uri._replace(path=f"{uri.path.rstrip('/')}/{name}")) if uri else f"{folder.rstrip('/')}/{name}"
