"""Lists of images: a path on each line, and perhaps a label after it."""

import io
import re
from typing import NamedTuple

from mat_gpu.store.trees import SourceError

_LABELLED = re.compile(r'(.*[^\s,;])[\s,;]+"?(\d+)(?:\.0+)?"?')
_MOST_CLASSES = 1_000_000


class FileList(NamedTuple):
    name: str
    #: With "/", and without one at the start.
    paths: list[str]
    labels: list[int] | None


def parse_list(name: str, content: bytes) -> FileList:
    paths, labels = [], []
    first_line = {}
    try:
        for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig"), 1):
            path = line.strip().rstrip(",; \t")
            if not path:
                continue
            match = _LABELLED.fullmatch(path)
            if match:
                path = match[1]
                labels.append(int(match[2]))
            if bool(match) not in first_line:
                first_line[bool(match)] = f"line {number} ({line.strip()[:80]!r})"
            path = path.strip('"').replace("\\", "/").removeprefix("./").lstrip("/")
            paths.append(path)
    except UnicodeDecodeError:
        raise SourceError(f"{name} is not UTF-8 text; save the list as UTF-8") from None
    if len(first_line) == 2:
        raise SourceError(
            f"in {name}, {first_line[True]} ends in a label but {first_line[False]} does not; "
            "a list has no header, and a whole number from 0 up on every line or on none"
        )
    if not paths:
        raise SourceError(f"{name} lists no files")
    if max(labels, default=0) >= _MOST_CLASSES:
        raise SourceError(f"{name} has the label {max(labels)}; number the classes from 0")
    return FileList(name, paths, labels or None)
