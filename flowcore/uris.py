"""The text of URIs: their parts, and how to show them without credentials."""

import os
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

# Any other option in a query may be a secret, such as a signature.
_PUBLIC_OPTIONS = {"endpoint_override", "region", "scheme", "retry_limit_seconds", "allow_bucket_creation"}
# A secret may hold any character, even those that end it for a strict parser. So it reaches to the last "@".
_USER = r"[^/:@?]*:.*|[^/:@?]*"
_URI = re.compile(rf"(?P<scheme>[a-z][\w+.-]*)://(?:(?P<user>{_USER})@)?(?P<path>[^?]*)\??(?P<query>.*)", re.I | re.S)
_STORE = r"(?:s3a?|gc?s)"
_SECRET_AS_BUCKET = re.compile(rf"{_STORE}://[^/@?]*:[^@]*$", re.I)  # the "@" was left out
# A store's scheme with a slip after it, or a key and a secret after anything but a folder or a Windows drive.
_MISTYPED = re.compile(rf"{_STORE}(?:[:;][/\\]|//)|(?!\w:[/\\])(?:\w+;?//|{_STORE}/)?[^/]*:.*@", re.I | re.S)


class Uri(NamedTuple):
    scheme: str
    user: str
    path: str
    query: str

    def __str__(self) -> str:
        """In full, with the escapes that a strict parser needs."""
        user = ":".join(quote(unquote(part), safe="") for part in self.user.split(":", 1))
        path = quote(unquote(self.path), safe="/:")
        return f"{self.scheme}://{user}{'@' if user else ''}{path}{'?' if self.query else ''}{self.query}"

    @property
    def public(self) -> str:
        return f"{self.scheme}://{self.path}{public_query(self.query)}"


def parse_uri(text: str) -> Uri | None:
    parts = None if _SECRET_AS_BUCKET.match(text) else _URI.fullmatch(text)
    return parts and Uri(parts["scheme"].lower(), parts["user"] or "", parts["path"], parts["query"])


def is_mistyped_uri(text: str) -> bool:
    """Such as `s3:/bucket`, which would otherwise name a new local folder."""
    is_like_one = not parse_uri(text) and bool("://" in text or _MISTYPED.match(text))
    return is_like_one and not os.path.exists(text)  # noqa: PTH110 (Path raises for a name that is too long)


def public_query(query: str) -> str:
    """The options that may be shown, with their question mark."""
    options = [option for option in query.split("&") if option.partition("=")[0] in _PUBLIC_OPTIONS]
    return "?" + "&".join(re.sub("=.*(@|%40)", "=", option) for option in options) if options else ""


def public_form(value: str) -> str:
    """A user's value as it may be shown and stored. Of a mistyped URI, all that could be a secret is left out."""
    if uri := parse_uri(value):
        return uri.public
    if not is_mistyped_uri(value):
        return value
    value = value.partition("?")[0] if "@" not in value else "...@" + value.rpartition("@")[2].partition("?")[0]
    return re.sub(r"(?<=/)[^/]*:.*", "...", value, flags=re.S)


def without_credentials(text: str) -> str:
    """A message or a log, with each URI in it in its public form."""
    # Without a bound on the scheme, the search would be quadratic in the length of a word.
    return re.sub(r"[a-z][\w+.-]{0,63}://[^\s'\"]*[^\s'\":;,)]", lambda uri: public_form(uri[0]), text, flags=re.I)


def below(folder: str, name: str) -> str:
    """The path or URI of something in a folder. A URI keeps its credentials and options."""
    uri = parse_uri(folder)
    return str(uri._replace(path=f"{uri.path.rstrip('/')}/{name}")) if uri else f"{folder.rstrip('/')}/{name}"
