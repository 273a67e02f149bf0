"""Why a model gave its answer, and how that is shown in a terminal and a notebook."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from linear_core.escaping import html_text, printable, printable_block

_SHOWN_FEATURES = 10
# Blue and orange stay apart under every common kind of colour blindness.
_FOR_RGB, _AGAINST_RGB = "47,128,237", "242,133,0"
_FOR_ANSI, _AGAINST_ANSI = (195, 153, 117, 75), (230, 223, 216, 208)  # of 256 colours, pale to strong
_FAINTEST = 0.03  # share of the strongest weight below which text stays uncoloured


@dataclass(frozen=True, repr=False)
class Explanation:
    """The terms of one score: `bias` plus the values of `contributions` is `score`.

    `contributions` holds (feature name, value) pairs. `highlights` holds (start, end, weight)
    triples over `text`; where they overlap, their weights add up.
    """

    label: Any
    score: float
    bias: float
    contributions: Sequence[tuple[str, float]]
    text: str = ""
    highlights: Sequence[tuple[int, int, float]] = ()

    def strongest(self, n: int = _SHOWN_FEATURES) -> list[tuple[str, float]]:
        """The `n` contributions of largest magnitude, whether for or against the label."""
        return sorted(self.contributions, key=lambda pair: -abs(pair[1]))[:n]

    def to_dict(self) -> dict[str, Any]:
        """All fields as plain values that `json.dumps` accepts."""
        return {
            "label": self.label.item() if hasattr(self.label, "item") else self.label,
            "score": float(self.score),
            "bias": float(self.bias),
            "contributions": [[name, float(value)] for name, value in self.contributions],
            "text": self.text,
            "highlights": [[int(a), int(b), float(weight)] for a, b, weight in self.highlights],
        }

    def to_terminal(self, n: int = _SHOWN_FEATURES, *, color: bool = True) -> str:
        """The text, coloured by weight, above the `n` strongest terms and the sum of the rest."""
        lines = [f"{printable(str(self.label))}  (score {self.score:+.3f})"]
        if self.text:
            pieces = self._pieces() if color else [(self.text, 0.0, 0.0)]
            lines.append("".join(_ansi(piece, share) for piece, _, share in pieces))
        lines += [f"  {value:+8.3f}  {printable(name)}" for name, value in self._terms(n)]
        return "\n".join(lines)

    def to_html(self, n: int = _SHOWN_FEATURES) -> str:
        """The same as `to_terminal`, as an HTML fragment with inline styles."""
        rows = "".join(
            f'<tr><td style="text-align:right">{value:+.3f}</td>'
            f'<td style="text-align:left"><bdi>{html_text(name)}</bdi></td></tr>'
            for name, value in self._terms(n)
        )
        return (
            f"<div><p><b><bdi>{html_text(self.label)}</bdi></b> (score {self.score:+.3f})</p>"
            f"{self.text_html()}<table>{rows}</table></div>"
        )

    def text_html(self, max_characters: int | None = None) -> str:
        """Only the coloured text, as an HTML paragraph, cut short after `max_characters`."""
        room = len(self.text) if max_characters is None else max_characters
        parts = []
        for piece, weight, share in self._pieces():
            parts.append(_marked(piece[:room], weight, share))
            room -= len(piece)
            if room < 0:
                parts.append("…")
                break
        return f'<p dir="auto" style="white-space:pre-wrap">{"".join(parts)}</p>'

    def __str__(self) -> str:
        return self.to_terminal(color=False)

    def __repr__(self) -> str:
        shown = [f"({name!r}, {value:.4g})" for name, value in self.strongest(3)]
        if len(self.contributions) > len(shown):
            shown.append("...")
        return (
            f"Explanation(label={self.label!r}, score={self.score:.4g}, bias={self.bias:.4g}, "
            f"contributions=[{', '.join(shown)}])"
        )

    def _repr_html_(self) -> str:
        return self.to_html()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.to_terminal())

    def _terms(self, n: int) -> list[tuple[str, float]]:
        """The rows of the table, which still add up to the score."""
        ranked = self.strongest(len(self.contributions))
        shown, rest = ranked[:n], ranked[n:]
        if rest:
            shown.append((f"({len(rest):,} more)", math.fsum(value for _, value in rest)))
        return [*shown, ("(bias)", self.bias)]

    def _pieces(self) -> list[tuple[str, float, float]]:
        """The text cut where its weight changes: (piece, weight, share of the strongest weight)."""
        steps: defaultdict[int, float] = defaultdict(float, {0: 0.0, len(self.text): 0.0})
        for start, end, weight in self.highlights:
            steps[start] += weight
            steps[end] -= weight
        pieces, level = [], 0.0
        for start, end in pairwise(sorted(steps)):
            level += steps[start]
            pieces.append((self.text[start:end], level))
        peak = max((abs(weight) for _, weight in pieces), default=0.0) or 1.0
        return [(piece, weight, weight / peak) for piece, weight in pieces]


def _ansi(piece: str, share: float) -> str:
    text = printable_block(piece)
    if abs(share) < _FAINTEST:
        return text
    shades = _FOR_ANSI if share > 0 else _AGAINST_ANSI
    shade = shades[math.ceil(abs(share) * len(shades)) - 1]
    return f"\x1b[38;5;16;48;5;{shade}m{text}\x1b[0m"


def shade(share: float) -> str:
    """The CSS colour of a share from -1 (against) to 1 (for)."""
    return f"rgba({_FOR_RGB if share > 0 else _AGAINST_RGB},{0.08 + 0.52 * abs(share):.2f})"


def _marked(piece: str, weight: float, share: float) -> str:
    text = html_text(piece)
    if abs(share) < _FAINTEST:
        return text
    return f'<span style="background:{shade(share)}" title="{weight:+.3f}">{text}</span>'
