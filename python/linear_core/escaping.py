"""Keep users' text from acting as a terminal command, page markup or a spreadsheet formula."""

import re

# Control characters, lone surrogates, and the bidirectional embeddings, overrides and isolates,
# which would reorder whatever is printed after them.
_ACTIVE = "\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"

_FORMULA = re.compile(r'[\t\r]|[\s"]*[-=+@]')
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(?:[0-9]+(?:[.,][0-9]+)*\.?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?%?\s*")


def _spelled_out(match: re.Match[str]) -> str:
    return ascii(match.group())[1:-1]


def printable(text: str) -> str:
    """Spell out every character that a terminal would obey, leaving a single line."""
    return text if text.isprintable() else re.sub(f"[\t\n{_ACTIVE}]", _spelled_out, text)


def printable_block(text: str) -> str:
    """Like `printable`, but keep line breaks and tabs."""
    return re.sub(f"[{_ACTIVE}]", _spelled_out, text.replace("\r\n", "\n"))


def html_text(value: object) -> str:
    """The value as inert HTML text, also safe inside a quoted attribute."""
    import html

    return html.escape(printable_block(str(value)))


def spreadsheet_text(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would evaluate; numbers stay numbers."""
    if _FORMULA.match(cell) and not _PLAIN_NUMBER.fullmatch(cell):
        return "'" + cell
    return cell
