"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """Control characters and undecodable bytes become escapes, which no terminal acts on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))
