"""Write src/linear_core/tokenizer/unicode_tables.h from Unicode 15.0.

Usage: python3.12 tools/make_unicode_tables.py UCD_FOLDER

Python 3.12 carries this Unicode version; the folder (Debian's unicode-data has it) supplies the properties
that `unicodedata` lacks. Saved models depend on these tables, so changing them changes the file format.
"""

import itertools
import sys
import unicodedata
from collections import defaultdict
from pathlib import Path

VERSION = "15.0.0"
BLOCK = 128
ROLES = ["SPACE", "LETTER", "SINGLE", "MARK", "JOINER", "APOSTROPHE", "FLAG_HALF", "IGNORED"]
FLAGS = [
    *["CONTEXTUAL", "UNSTABLE", "SLOW_TO_FOLD", "ACCENTED", "ACCENT", "COMPOSED", "SECOND_PART"],
    *["UPPER_CASE", "LOWER_CASE", "DIGIT", "ALPHABETIC", "UNSPACED", "PICTOGRAPH", "PUNCTUATION"],
]
# Written without spaces between words, besides the scripts of line-breaking class SA (Thai, Khmer, ...).
UNSPACED_SCRIPTS = [
    *["Han", "Hiragana", "Katakana", "Bopomofo", "Yi", "Tangut", "Nushu", "Khitan_Small_Script"],
    *["Javanese", "Balinese", "Buginese", "Batak", "Kawi"],
]
# Diacritics and optional vowel points. The vowel signs of Indic scripts are not accents.
ACCENT_RANGES = [
    (0x300, 0x36F),
    (0x591, 0x5C7),
    (0x64B, 0x65F),
    (0x670, 0x670),
    (0x1AB0, 0x1AFF),
    (0x1DC0, 0x1DFF),
]
CAPITAL_DOTTED_I = "\u0130"


def read_properties(folder):
    """{property value: characters} over the files that we need."""
    members = defaultdict(set)
    names = ["Scripts", "LineBreak", "DerivedCoreProperties", "DerivedNormalizationProps", "emoji/emoji-data"]
    for name in names:
        for line in (folder / f"{name}.txt").read_text(encoding="utf-8").splitlines():
            span, *values = [field.strip() for field in line.partition("#")[0].split(";")]
            if values:
                first, _, last = span.partition("..")
                members["=".join(values)].update(map(chr, range(int(first, 16), int(last or first, 16) + 1)))
    members["unspaced"] = set().union(*(members[name] for name in [*UNSPACED_SCRIPTS, "SA", "CJ", "NS"]))
    return members


def is_accent(character):
    in_range = any(first <= ord(character) <= last for first, last in ACCENT_RANGES)
    return in_range and unicodedata.category(character) == "Mn"


def canonical_parts(character):
    parts = unicodedata.decomposition(character)
    return [] if parts.startswith("<") else [int(part, 16) for part in parts.split()]


def role(character, members):
    category, code = unicodedata.category(character), ord(character)
    if category[0] == "Z" or category == "Cc" or character in "\u200b\u3164\uffa0":
        return "SPACE"
    if character in "\u200c\u200d":
        return "JOINER"
    if character in members["Emoji_Modifier"] or 0xE0020 <= code <= 0xE007F or character in "\uff9e\uff9f":
        return "MARK"
    if category == "Cf" or character in members["Default_Ignorable_Code_Point"]:
        return "IGNORED"
    if category[0] == "M":
        return "MARK"
    if character in "'\u2019\u02bc":
        return "APOSTROPHE"
    if 0x1F1E6 <= code <= 0x1F1FF:
        return "FLAG_HALF"
    in_words = category[0] in "LN" and character not in members["unspaced"]
    return "LETTER" if in_words or category == "Nd" or character == "_" else "SINGLE"


def record(character, members):
    """(distance to the folded character, flags, role, combining class)"""
    category, its_role = unicodedata.category(character), role(character, members)
    decomposed = unicodedata.normalize("NFD", character)
    folded = unicodedata.normalize("NFC", decomposed.casefold())
    slow = len(folded) > 1 or (category[0] == "M" and folded != character)
    flags = {
        "CONTEXTUAL": its_role not in ROLES[:3],
        "UNSTABLE": character in members["NFC_QC=N"] or character in members["NFC_QC=M"],
        "SLOW_TO_FOLD": slow,
        "ACCENTED": any(map(is_accent, decomposed)),
        "ACCENT": is_accent(character),
        "COMPOSED": bool(canonical_parts(character)),
        "SECOND_PART": character in members["NFC_QC=M"],
        "UPPER_CASE": category in ("Lu", "Lt"),
        "LOWER_CASE": category == "Ll",
        "DIGIT": category == "Nd",
        "ALPHABETIC": category[0] in "LM",
        "UNSPACED": its_role == "SINGLE" and category[0] in "LN",
        "PICTOGRAPH": its_role == "SINGLE" and character in members["Extended_Pictographic"],
        "PUNCTUATION": category[0] == "P" and its_role == "SINGLE",
    }
    if character == CAPITAL_DOTTED_I:
        distance = ord("i") - ord(character)
    else:
        distance = 0 if slow or character in members["NFC_QC=N"] else ord(folded) - ord(character)
    bits = sum(flags[name] << bit for bit, name in enumerate(FLAGS))
    return distance, bits, ROLES.index(its_role), unicodedata.combining(character)


def c_array(declaration, items, per_line):
    shown = ["{" + ",".join(map(str, item)) + "}" if isinstance(item, tuple) else str(item) for item in items]
    lines = [",".join(line) for line in itertools.batched(shown, per_line)]
    return f"static const {declaration} = {{\n" + ",\n".join(lines) + "\n};\n"


def header(members):
    characters = list(map(chr, range(sys.maxunicode + 1)))
    records, blocks = {}, {}
    numbers = [records.setdefault(record(character, members), len(records)) for character in characters]
    block_of = [blocks.setdefault(block, len(blocks)) for block in itertools.batched(numbers, BLOCK)]
    parts = {ord(c): canonical_parts(c) for c in characters if canonical_parts(c)}
    decompositions = [(code, *pair, 0)[:3] for code, pair in parts.items()]
    compositions = sorted(
        (*pair, code) for code, pair in parts.items() if chr(code) not in members["NFC_QC=N"]
    )
    slow = {ord(c) for c in characters if len(c.casefold()) > 1 or c == "\u0345"}
    foldings = [(code, *map(ord, chr(code).casefold()), 0, 0)[:4] for code in sorted(slow - parts.keys())]
    return "".join(
        [
            f"/* Generated by tools/make_unicode_tables.py from Unicode {VERSION} (Unicode License). */\n",
            "#ifndef LINEAR_CORE_UNICODE_TABLES_H\n#define LINEAR_CORE_UNICODE_TABLES_H\n",
            "#include <stdint.h>\n",
            f"enum {{ {', '.join(f'ROLE_{name}' for name in ROLES)} }};\n",
            f"enum {{ {', '.join(f'IS_{name} = {1 << bit}' for bit, name in enumerate(FLAGS))} }};\n",
            f"enum {{ DECOMPOSITION_COUNT = {len(decompositions)}, COMPOSITION_COUNT = {len(compositions)}, "
            f"FOLDING_COUNT = {len(foldings)} }};\n",
            "typedef struct { int32_t to_folded; uint16_t flags; uint8_t role, combining_class; }",
            " Character;\n",
            c_array("Character CHARACTERS[]", records, 32),
            c_array("uint16_t BLOCK_OF[]", block_of, 512),
            c_array("uint16_t BLOCKS[]", itertools.chain(*blocks), 256),
            c_array("uint32_t DECOMPOSITIONS[][3]", decompositions, 40),
            c_array("uint32_t COMPOSITIONS[][3]", compositions, 40),
            c_array("uint32_t FOLDINGS[][4]", foldings, 40),
            "#endif\n",
        ]
    )


if __name__ == "__main__":
    if unicodedata.unidata_version != VERSION or len(sys.argv) != 2:
        sys.exit(__doc__)
    target = Path(__file__).parent.parent / "src" / "linear_core" / "tokenizer" / "unicode_tables.h"
    target.write_text(header(read_properties(Path(sys.argv[1]))), encoding="ascii")
