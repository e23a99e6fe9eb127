"""The usual names of columns, and how names are compared and shown."""

import re
from collections.abc import Iterable

# A name in an earlier group wins.
TEXT_NAMES = (
    {"text", "texts"},
    {"body", "comment", "content", "description", "document", "message", "query", "question"}
    | {"review", "sentence", "tweet", "utterance"},
    {"comments", "contents", "descriptions", "documents", "messages", "queries", "questions"}
    | {"reviews", "sentences", "tweets", "utterances"},
)
LABEL_NAMES = (
    {"label", "labels"},
    {"categories", "category", "class", "intent", "sentiment", "tag", "tags", "target", "topic"},
    {"cats", "classes", "intents", "topics"},
)
_MAX_SHOWN_CHARACTERS = 30


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold()) or [name.strip()]


def plain_name(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return "".join(_words(name))


def last_word(name: str) -> str:
    """Such as "text" for "Ticket_Text"."""
    return _words(name)[-1]


def is_named_like_text(name: str) -> bool:
    """Whether a column's name is, or ends in, a usual one for texts."""
    return any(plain_name(name) in group or last_word(name) in group for group in TEXT_NAMES)


def unused_names(added: dict[str, type], taken: Iterable[str]) -> dict[str, type]:
    """New columns, renamed if need be so that they replace none of a table's own."""
    plain_taken = set(map(plain_name, taken))
    while plain_taken.intersection(map(plain_name, added)):
        added = {f"predicted_{name}": kind for name, kind in added.items()}
    return added


def shown(text: str) -> str:
    """The start of a name or a cell, safe to print."""
    is_short = len(text) <= _MAX_SHOWN_CHARACTERS
    return repr(text if is_short else f"{text[: _MAX_SHOWN_CHARACTERS - 1]}…")
