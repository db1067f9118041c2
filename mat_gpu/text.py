"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """Control characters and undecodable bytes become escapes, which no terminal acts on."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def as_cell(name: str) -> str:
    """A spreadsheet would run "=name" as a formula. "./=name" is the same path."""
    return name if not name or name[0].isalnum() or name.startswith("./") else f"./{name}"
