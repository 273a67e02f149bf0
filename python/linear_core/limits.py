"""The sizes past which a call is refused. docs/limits.md explains each."""

MAX_DOCUMENT_CHARACTERS = 1_000_000_000
MAX_NGRAM_ORDER = 16
MAX_HASH_BITS = 28
MAX_JOBS = 1024
MAX_LINE_CHARACTERS = 250_000_000
