"""Questions about a compiled kernel, which is the compiler's `Binary`."""

import re


def stack_bytes(binary):
    sizes = re.findall(r"(\d+) bytes (?:stack frame|spill)", binary.log)
    assert sizes, "the assembler's log has changed"
    return sum(map(int, sizes))


def uses_atomics(binary):
    """`set_bit` does not count. It is for a stage's own cell, and compiles to `red` instead."""
    return bool(re.search(r"\batom\.", binary.ptx))


def fuses_products(binary):
    """Whether a product feeds a sum, which a GPU may then round once where the CPU rounds twice."""
    products = set(re.findall(r"\bmul\.f32\s+(%\w+)", binary.ptx))
    summed = re.findall(r"\b(?:add|sub)\.f32\s+%\w+, (\S+), (\S+);", binary.ptx)
    return "fma." in binary.ptx or any(products.intersection(terms) for terms in summed)
