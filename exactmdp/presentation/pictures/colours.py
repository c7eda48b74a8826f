"""Okabe and Ito's palette, whose colours stay apart for colour-blind readers."""

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#999999")
HIGHLIGHT = PALETTE[0]
MUTED = "#777777"


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def tint(index: int, strength: float = 0.35) -> str:
    """The colour mixed with white, as a ground for text."""
    channels = bytes.fromhex(colour(index)[1:])
    return "#" + bytes(round(255 - (255 - channel) * strength) for channel in channels).hex()
