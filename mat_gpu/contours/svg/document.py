"""An SVG file as a tree of elements with their styles. Nothing else is ever opened."""

import collections
import gzip
import re
import zlib
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

MAX_BYTES = 1 << 27
MAX_ELEMENTS = 200_000
_MAX_ENTITY_TEXT, _MAX_RULES_APPLIED = 1 << 24, 5_000_000
_NAMESPACES = ("http://www.w3.org/2000/svg ", "http://www.w3.org/1999/xlink ")
_SELECTOR = re.compile(r"(\*|[\w-]*)((?:[.#][\w-]+)*)")
#: The properties that decide what shows.
_PROPERTIES = {
    *("fill", "fill-opacity", "fill-rule", "stroke", "stroke-opacity", "stroke-width", "color"),
    *("display", "visibility", "opacity", "clip-path", "clip-rule", "mask", "transform"),
    "overflow",
}
RESAVE = "open it in Inkscape and save it as Plain SVG"


def _local(name: str) -> str:
    return name.partition(" ")[2] if name.startswith(_NAMESPACES) else name


def _parse(data: bytes) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate(namespace_separator=" ")
    longest, ampersands, elements = 0, data.count(b"&") - data.count(b"&#"), 0

    def declare(name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        # Illustrator declares short, plain entities for its namespaces and styles.
        nonlocal longest
        if value is None:
            raise ValueError(f"its entity {name} refers to another file; {RESAVE}")
        longest = max(longest, len(value))
        if is_parameter or "&" in value or longest * ampersands > _MAX_ENTITY_TEXT:
            raise ValueError(f"its entity {name} could expand without bound; {RESAVE}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal elements
        elements += 1
        if elements > MAX_ELEMENTS:
            raise ValueError(f"it has over {MAX_ELEMENTS:,} elements; simplify the drawing")
        builder.start(_local(tag), {_local(name): value for name, value in attributes.items()})

    parser.specified_attributes = True  # defaults from a DTD would multiply too
    parser.buffer_text = True
    parser.EntityDeclHandler = declare
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(_local(tag))
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(data.lstrip(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"it is not well-formed XML ({error}); save it again as SVG") from None
    return builder.close()


def _declarations(text: str) -> dict[str, str]:
    pairs = (part.partition(":") for part in text.replace("!important", "").split(";"))
    found = {name.strip().lower(): value.strip() for name, _, value in pairs}
    return {name: value for name, value in found.items() if name in _PROPERTIES}


def _apply_styles(root: Element) -> None:
    """Write the style sheets' and the `style` attributes' properties over the plain attributes."""
    sheet = "".join(element.text or "" for element in root.iter("style"))
    sheet = re.sub(r"/\*.*?(\*/|\Z)|@import[^;]*;?", "", sheet, flags=re.S)
    rules = collections.defaultdict(list)
    for order, rule in enumerate(sheet.split("}")):
        selectors, _, text = rule.partition("{")
        properties = {} if selectors.strip().startswith("@") else _declarations(text)
        for selector in selectors.split(",") if properties else ():
            match = _SELECTOR.fullmatch(selector.strip())
            if match is None:
                raise ValueError(
                    f"its style sheet has the selector {selector.strip()[:60]!r}, and only types, "
                    "classes and ids are understood; export it with inline styles"
                )
            needs = [match[1] or "*", *re.findall(r"[.#][\w-]+", match[2])]
            weight = selector.count("#"), selector.count("."), needs[0] != "*", order
            rules[needs[-1]].append((weight, set(needs), properties))
    applied = 0
    for element in root.iter():
        names = {"*", element.tag, f"#{element.get('id')}"}
        names |= {f".{name}" for name in element.get("class", "").split()}
        matching = [rule for name in names for rule in rules.get(name, ())]
        applied += len(matching)
        if applied > _MAX_RULES_APPLIED:
            raise ValueError("its style sheet is too large; export it with inline styles")
        for _, needed, properties in sorted(matching, key=lambda rule: rule[0]):
            if needed <= names:
                element.attrib |= properties
        element.attrib |= _declarations(element.get("style", ""))


def load_document(path: Path) -> Element:
    try:
        with gzip.open(path) if path.suffix.lower() == ".svgz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"it cannot be unpacked ({error}); save it again as SVG") from None
    if len(data) > MAX_BYTES:
        raise ValueError(f"it holds over {MAX_BYTES >> 20} MiB; remove embedded pictures")
    root = _parse(data)
    if root.tag != "svg":
        raise ValueError(f"it is XML but not SVG: it starts with <{root.tag.split()[-1]}>")
    _apply_styles(root)
    return root
