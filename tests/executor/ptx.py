"""Decoding a kernel's PTX into the instructions of `interpreter.cpp`.

It knows only what our kernels use, and refuses the rest: float64, approximate arithmetic, 64-bit
division, local memory and calls are faults here, and not gaps to fill.
"""

import re
from typing import NamedTuple

import numpy as np

OPCODES = re.findall(
    r"\w+",
    """
    ABS ADD AND ATOM BAR BAR_OR BFE BFI BRA CVT DIV FMA LD LD_PARAM MAD MAX MIN MOV MUL MUL_HI NEG
    NOT OR POPC PRMT RCP RET SELP SETP SHF_L SHF_R SHFL SHL SHR SQRT ST SUB VOTE XOR
    """,
)
NONE = -(2**31)
_KINDS = {"u": 0, "b": 0, "s": 1, "f": 2}
_SPECIAL = [f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"]
_LESS, _EQUAL, _GREATER, _UNORDERED = 1, 2, 4, 8
_ORDERED = {
    "lt": _LESS,
    "le": _LESS | _EQUAL,
    "eq": _EQUAL,
    "ne": _LESS | _GREATER,
    "ge": _GREATER | _EQUAL,
    "gt": _GREATER,
}
_COMPARISONS = _ORDERED | {f"{name}u": holds | _UNORDERED for name, holds in _ORDERED.items()}
_COMPARISONS |= {"nan": _UNORDERED, "num": _LESS | _EQUAL | _GREATER}
#: The forms that exist, without their last type.
_FORMS = re.compile(
    r"""
    abs | add | sub | neg | min | max | and | or | xor | not | shl | shr | popc | prmt | bfe | bfi
    | mov | selp | div | mul | (mul|mad)\.(lo|wide) | mul\.hi | (add|sub|mul|div|fma|rcp|sqrt)\.rn
    | setp\.[a-z]+ | shf\.[lr]\.wrap | cvt(\.rn\.f32 | \.sat\.f32 | (\.rzi)?\.[su]\d+)
    | ld\.param | (ld|st)\.(global|shared)(\.v[24])? | (atom|red)\.global\.(add|and|or|min|max)
    | bar\.red\.or | vote\.sync\.ballot | shfl\.sync\.up
    """,
    re.VERBOSE,
)
_CONTROL = {"bra": "BRA", "bra.uni": "BRA", "ret": "RET", "bar.sync": "BAR"}
_REFUSED = re.compile(r".*\.f(16|64)|(div|mul\.hi)\.[su]64|atom.*64|atom.*m(in|ax)\.u32")


class UnknownInstruction(Exception):
    pass


class Statement(NamedTuple):
    guard: str
    name: str
    operands: list[str]
    text: str


class Decoded(NamedTuple):
    code: np.ndarray
    constants: np.ndarray
    registers: int
    shared_bytes: int
    #: The source of each instruction.
    lines: list[str]


def _unscoped(scope):
    """The statements of a pair of braces, with new names for the registers that it declares."""
    names = re.findall(r"\.reg\s+\.\w+\s+(%\w+)", scope[1])
    return re.sub(rf"({'|'.join(names)})\b", r"\1_scoped", scope[1])


def _basic_blocks(body):
    """The blocks in the order of the text, and the block of each label."""
    blocks, labels = [[]], {}
    for text in re.findall(r"\$\w+:|[^;\s][^;]*;", body):
        if text.endswith(":"):
            blocks += [[]] if blocks[-1] else []
            labels[text[:-1]] = len(blocks) - 1
        elif not text.startswith("."):
            guard, name, rest = re.match(r"(?:@(\S+)\s+)?([\w.]+)\s*(.*);", text, re.S).groups("")
            operands = re.findall(r"[^,|{}\s]+", rest)
            blocks[-1].append(Statement(guard, name, operands, " ".join(text.split())))
            blocks += [[]] if name.startswith(("bra", "ret")) else []
    return blocks if blocks[-1] else blocks[:-1], labels


def _successors(blocks, labels):
    for number, block in enumerate(blocks):
        last = block[-1]
        jumps = [labels[last.operands[0]]] if last.name.startswith("bra") else []
        falls_through = last.guard or not last.name.startswith(("bra", "ret"))
        yield jumps + [number + 1] * bool(falls_through)


def _in_running_order(successors, nodes, head):
    """Every block after those that lead to it, and each loop's blocks together (Bourdoncle 1993).

    Lanes at the earliest instruction run first, so in this order they meet after every branch.
    """
    numbers, lowest, stack, components = {}, {}, [], []

    def visit(node):  # Tarjan's strongly connected components, without the edges back to the head
        numbers[node] = lowest[node] = len(numbers)
        stack.append(node)
        for other in successors[node]:
            if other in nodes and other != head and other not in numbers:
                visit(other)
                lowest[node] = min(lowest[node], lowest[other])
            elif other != head and other in stack:
                lowest[node] = min(lowest[node], numbers[other])
        if lowest[node] == numbers[node]:
            components.append(stack[stack.index(node) :])
            del stack[stack.index(node) :]

    visit(head)
    for component in reversed(components):
        if len(component) == 1:
            yield component[0]
        else:
            yield from _in_running_order(successors, set(component), component[0])


def _type(name):
    return (0, 1) if name == "pred" else (_KINDS[name[0]], int(name[1:]))


class _Decoder:
    def __init__(self, ptx):
        self.registers = {name: number for number, name in enumerate(_SPECIAL)}
        self.constants = {}
        self.shared = {}
        self.shared_bytes = 0
        for name, size in re.findall(r"\.shared \.align \d+ \.b8 (\S+)\[(\d+)\]", ptx):
            self.shared[name] = self.shared_bytes
            self.shared_bytes += -(-int(size) // 16) * 16

    def operand(self, text):
        if text.startswith("%"):
            return self.registers.setdefault(text, len(self.registers))
        if text.startswith("0f"):
            value = int(text[2:], 16)
        else:
            value = self.shared[text] if text in self.shared else int(text.rstrip("U"), 0)
        return ~self.constants.setdefault(value % 2**64, len(self.constants))

    def fields(self, statement):
        """Those of the interpreter's `Instruction` that do not depend on its place."""
        if statement.name in _CONTROL:
            return {"opcode": _CONTROL[statement.name]}
        form, _, last_type = statement.name.rpartition(".")
        if not _FORMS.fullmatch(form) or _REFUSED.fullmatch(statement.name):
            raise UnknownInstruction(statement.text)
        name, *modifiers = form.split(".")
        own = result = _type(last_type)
        fields = {"opcode": name.upper(), "space": int("shared" in modifiers)}
        written = 0 if name in ("st", "red") else 1
        if name == "ld" and modifiers[-1].startswith("v"):
            written = int(modifiers[-1][1:])
        elif name == "shfl":
            written = len(statement.operands) - 4
        elif name == "cvt":
            result = _type(modifiers[-1])
        elif name == "setp":
            result, fields["mode"] = _type("pred"), _COMPARISONS[modifiers[0]]
        elif name in ("atom", "red"):
            fields |= {"opcode": "ATOM", "mode": OPCODES.index(modifiers[-1].upper())}
        elif name == "bar":
            fields["opcode"] = "BAR_OR"
        elif name == "shf" or modifiers == ["hi"]:
            fields["opcode"] = f"{name}_{modifiers[0]}".upper()
        elif modifiers == ["wide"]:
            result = own[0], 2 * own[1]
        elif name == "mov" and len(statement.operands) != 2:
            raise UnknownInstruction(statement.text)

        read = statement.operands[written:]
        if read[0].startswith("["):
            read[0], _, offset = read[0][1:-1].partition("+")
            fields["offset"] = int(offset or 0)
        if modifiers == ["param"]:
            fields |= {"opcode": "LD_PARAM", "mode": int(read.pop().rpartition("_")[2])}
        results = statement.operands[:written]
        fields |= {"results": [*map(self.operand, results)], "operands": [*map(self.operand, read)]}
        return fields | {"types": (*own, *result)}

    def instruction(self, statement, following, target):
        fields = self.fields(statement)
        guard = statement.guard.lstrip("!")
        return [
            OPCODES.index(fields["opcode"]),
            *fields.get("types", (0, 0, 0, 0)),
            fields.get("mode", 0),
            fields.get("space", 0),
            fields["opcode"] != "LD_PARAM",  # a GPU reads parameters as operands
            self.operand(guard) if guard else NONE,
            guard == statement.guard,
            following,
            target,
            fields.get("offset", 0),
            *[*fields.get("results", []), *[NONE] * 4][:4],
            *[*fields.get("operands", []), *[NONE] * 5][:5],
        ]


def decode(ptx):
    ptx = re.sub(r"//.*", "", ptx)
    body = ptx[ptx.index("{", ptx.index(".entry")) + 1 : ptx.rindex("}")]
    blocks, labels = _basic_blocks(re.sub(r"\{\s*(\.reg.*?)\}", _unscoped, body, flags=re.S))
    order = list(_in_running_order([*_successors(blocks, labels)], range(len(blocks)), 0))
    lengths = [len(blocks[number]) for number in order]
    starts = dict(zip(order, np.cumsum([0, *lengths]).tolist(), strict=False))
    decoder, code, lines = _Decoder(ptx), [], []
    for number in order:
        for statement in blocks[number]:
            is_last = statement is blocks[number][-1]
            following = starts.get(number + 1, NONE) if is_last else len(code) + 1
            is_branch = statement.name.startswith("bra")
            target = starts[labels[statement.operands[0]]] if is_branch else NONE
            code.append(decoder.instruction(statement, following, target))
            lines.append(statement.text)
    constants = np.array([*decoder.constants], np.uint64)
    registers = len(decoder.registers)
    return Decoded(np.array(code, np.int32), constants, registers, decoder.shared_bytes, lines)
