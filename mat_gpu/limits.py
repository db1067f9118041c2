"""The largest image that the kernels' 16- and 32-bit integers can address."""

MAX_SIDE = 16_384
MAX_PIXELS = 100_000_000
LIMITS = f"{MAX_SIDE:,} pixels a side and {MAX_PIXELS // 10**6} megapixels"


def check_size(height: int, width: int, what: str = "the image") -> None:
    if min(height, width) < 1:
        raise ValueError(f"{what} is {width} x {height} pixels; it needs at least one")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise ValueError(
            f"{what} is {width} x {height} pixels, over the limit of {LIMITS}; shrink it first"
        )
