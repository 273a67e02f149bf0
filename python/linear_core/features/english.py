"""English word lists, for the options that ask for them."""

_AUXILIARIES = "ai are ca could did do does had has have is must need sha should was were wo would"

NEGATORS = (
    *("cannot", "neither", "never", "no", "nobody", "none", "nor", "not", "nothing", "nowhere", "without"),
    *(f"{verb}{ending}" for verb in _AUXILIARIES.split() for ending in ("n't", "nt")),
    "n't",
)

# Function words. Negators are left out, since they change what a text says.
_STOP_WORDS = """
    a an the this that these those some any each such
    i me my mine myself we us our ours ourselves you your yours yourself yourselves
    he him his himself she her hers herself it its itself they them their theirs themselves
    who whom whose which what when where why how there here
    am is are was were be been being have has had having do does did doing
    will would shall should can could may might must
    i'm i've i'd i'll we're we've you're you've he's she's it's they're they've that's there's
    of in on at to for from by with about into onto over under between through during before after
    up down out off and or but if as than then so because while also too very just
"""
STOP_WORDS = tuple(_STOP_WORDS.split())
