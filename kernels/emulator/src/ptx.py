"""Turns the PTX on standard input into C++ for the host, one statement for each instruction.

This runs what the real NVRTC made of a kernel, after its optimiser and with NVIDIA's maths library inlined.
An instruction that is not known here is an error.
"""

import re
import sys

TYPE = re.compile(r"[bsuf]\d+(x2)?|bf16(x2)?|pred")
SYMBOL = r"[\w$%]+"
VARIABLE = rf"\.(?:align (\d+) \.)?[bsuf](\d+)(?: \.ptr)?(?: \.\w+)?(?: \.align \d+)? ({SYMBOL})(?:\[(\d+)\])?"
IDS = {"tid": "threadIdx", "ntid": "blockDim", "ctaid": "blockIdx", "nctaid": "gridDim"}
ROUNDINGS = {"rni": "rint", "rzi": "trunc", "rmi": "floor", "rpi": "ceil"}
ORDERS = {"eq": "==", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
LOGIC = {"and": "&", "or": "|", "xor": "^"}

# {0} and so on are the operands, as values of the instruction's type {T}.
COMMON = {name: f"{{0}} {sign} {{1}}" for name, sign in {"add": "+", "sub": "-", "mul": "*", "div": "/"}.items()}
COMMON |= {"neg": "-{0}"}
FLOAT = COMMON | {name: f"{name}({{0}})" for name in ("sqrt", "rsqrt", "tanh", "sin", "cos")}
FLOAT |= {"abs": "fabs({0})", "rcp": "1 / {0}", "ex2": "exp2({0})", "lg2": "log2({0})", "fma": "fma({0}, {1}, {2})"}
FLOAT |= {"min": "fmin({0}, {1})", "max": "fmax({0}, {1})", "copysign": "copysign({1}, {0})"}
INTEGER = COMMON | {name: f"{{0}} {sign} {{1}}" for name, sign in (LOGIC | {"rem": "%"}).items()}
INTEGER |= {"abs": "{0} < 0 ? -{0} : {0}", "min": "{0} < {1} ? {0} : {1}", "max": "{0} > {1} ? {0} : {1}"}
INTEGER |= {"not": "~{0}", "clz": "{0} ? __builtin_clzl({0}) - 64 + 8 * sizeof({T}) : 8 * sizeof({T})"}
INTEGER |= {"bfe": "field<{T}>({0}, {1}, {2})", "bfi": "with_field<{T}>({0}, {1}, {2}, {3})"}
INTEGER |= {"prmt": "permuted({0}, {1}, {2})"}

# The names declared so far, of memory and of shared memory.
variables: set[str] = set()
shared: set[str] = set()
# The registers that each open brace has declared one by one. They hide those that come in numbered sets.
scopes: list[set[str]] = []


def bits(kind: str) -> int:
    return int(kind[1:])


def register(name: str) -> str:
    numbered = re.fullmatch(r"%(\D+)(\d+)", name)
    if numbered and not any(name in scope for scope in scopes):
        return f"_{numbered[1]}[{numbered[2]}]"
    return "_" + name.lstrip("%")


def read(operand: str, kind: str) -> str:
    if operand[0] == "!":
        return "!" + read(operand[1:], kind)
    if literal := re.fullmatch(r"0([fd])(\w+)", operand):
        width = 32 if literal[1] == "f" else 64
        return f"__builtin_bit_cast({kind}, u{width}(0x{literal[2]}))"
    if re.fullmatch(r"-?\d\w*", operand):
        return f"{kind}({operand.rstrip('U')}ul)"
    if special := re.fullmatch(r"%(\w+)\.([xyz])", operand):
        return f"{IDS[special[1]]}.{special[2]}"
    if operand in variables:
        return f"{kind}(u64({operand}){' - SHARED' * (operand in shared)})"
    return f"{register(operand)}.{kind}"


def write(operand: str, kind: str, value: str) -> str:
    if operand == "_":
        return ""
    return f"{register(operand)}.{'u64' if kind[0] in 'su' else kind} = {kind}({value});"


def split(operands: str) -> list[str]:
    return re.findall(r"\{.*?\}|\[.*?\]|\(.*?\)|[^,\s]+", operands)


def access(op: str, modes: list[str], kind: str, values: str, place: str) -> str:
    base, _, offset = place[1:-1].partition("+")
    start = f"SHARED + u32({read(base, 'u32')} + {offset or 0})" if "shared" in modes else None
    parts = split(values.strip("{}"))
    code = f"at = {start or read(base, 'u64') + ' + ' + (offset or '0')};"
    code += f"__tsan_{'read' if op == 'ld' else 'write'}{len(parts) * bits(kind) // 8}(at);"
    for index, part in enumerate(parts):
        element = f"(({kind}*)at)[{index}]"
        code += write(part, kind, element) if op == "ld" else f"{element} = {read(part, kind)};"
    return code


def move(kind: str, to: str, source: str) -> str:
    if "{" not in to + source:
        return write(to, kind, read(source, kind))
    parts = split((to if "{" in to else source).strip("{}"))
    width = bits(kind) // len(parts)
    if "{" in to:
        pieces = (write(part, f"u{width}", f"at >> {index * width}") for index, part in enumerate(parts))
        return f"at = {read(source, kind)};" + "".join(pieces)
    joined = " | ".join(f"u64({read(part, f'u{width}')}) << {index * width}" for index, part in enumerate(parts))
    return write(to, kind, joined)


def convert(modes: list[str], kinds: list[str], to: str, sources: list[str]) -> str:
    target, source = kinds
    if target.endswith("x2"):
        return write(to, "u32", f"ptx_cvt_rn_{target}_f32({', '.join(read(x, source) for x in sources)})")
    value = read(sources[0], source)
    value = f"flushed({value})" if "ftz" in modes and source == "f32" else value
    for rounding in ROUNDINGS.keys() & modes:
        value = f"{ROUNDINGS[rounding]}({value})"
    if source[0] == "f" and target[0] != "f":
        value = f"saturated<{target}>({value})"
    elif "sat" in modes:
        value = {"f": f"fmin(fmax({value}, {source}(0)), {source}(1))"}[target[0]]
    return write(to, target, value)


def compare(modes: list[str], kind: str, operands: list[str]) -> str:
    a, b = (read(x, kind) for x in operands[1:3])
    a, b = (f"flushed({x})" if "ftz" in modes else x for x in (a, b))
    unordered = f"({a} != {a} || {b} != {b})"
    tests = {name: f"{a} {sign} {b}" for name, sign in ORDERS.items()} | {"ne": f"({a} < {b} || {a} > {b})"}
    tests |= {name + "u": f"({test} || {unordered})" for name, test in tests.items()}
    test = (tests | {"nan": unordered, "num": "!" + unordered})[modes[0]]
    if len(operands) == 4:
        test = f"({test}) {LOGIC[modes[1]]} {read(operands[3], 'pred')}"
    return write(operands[0], "pred", test)


def multiply_or_carry(op: str, modes: list[str], kind: str, to: str, sources: list[str]) -> str:
    wide = f"{kind[0]}{2 * bits(kind)}"
    result = wide if "wide" in modes else kind
    terms = [f"{wide}({read(x, kind)})" for x in sources[:2]]
    if op.startswith(("mul", "mad")):
        product = f"{result}({terms[0]} * {terms[1]} >> {bits(kind) * ('hi' in modes)})"
        terms = [product, *(read(x, result) for x in sources[2:])]
    terms = [f"u128(u{bits(result)}({term}))" for term in terms] + ["carry"] * op.endswith("c")
    code = f"sum = {(' - ' if op.startswith('sub') else ' + ').join(terms)};" + write(to, result, "sum")
    return code + f"carry = sum >> {bits(kind)} & 1;" * ("cc" in modes)


def calculate(op: str, modes: list[str], kind: str, to: str, sources: list[str]) -> str:
    values = [read(x, kind) for x in sources]
    if op in ("shl", "shr"):
        distance = read(sources[1], "u32")
        shifted = f"{kind[0]}128({values[0]}) {'<<' if op == 'shl' else '>>'} ({distance} < 64 ? {distance} : 64)"
        return write(to, kind, shifted)
    if op == "shf":
        pair = f"(u64({values[1]}) << 32 | {values[0]})"
        distance = f"({values[2]} & 31)" if "wrap" in modes else f"({values[2]} < 32 ? {values[2]} : 32)"
        return write(to, kind, f"{pair} << {distance} >> 32" if "l" in modes else f"{pair} >> {distance}")
    if kind == "pred" and op == "not":
        return write(to, kind, "!" + values[0])
    if kind[0] != "f":
        if op in ("mul", "mad", "madc", "addc", "subc") or "cc" in modes:
            return multiply_or_carry(op, modes, kind, to, sources)
        return write(to, kind, INTEGER[op].format(*values, T=kind))
    flush = "flushed({})" if "ftz" in modes else "{}"
    value = flush.format(FLOAT[op].format(*map(flush.format, values)))
    if "NaN" in modes:
        value = f"{values[0]} != {values[0]} ? {values[0]} : {values[1]} != {values[1]} ? {values[1]} : {value}"
    return write(to, kind, f"fmin(fmax({value}, 0.0f), 1.0f)" if "sat" in modes else value)


def instruction(name: str, operands: list[str], number: int) -> str:
    op, *suffixes = name.split(".")
    kinds = [re.sub(r"^b(?=\d)", "u", suffix) for suffix in suffixes if TYPE.fullmatch(suffix)]
    modes = [suffix for suffix in suffixes if not TYPE.fullmatch(suffix)]
    match op, operands:
        case "ret", []:
            return "return;"
        case "bra", [label]:
            return f"goto {label};"
        case "bar" | "barrier", ["0"] if "sync" in modes:
            return f"emulator_barrier({number});"
        case "bar" | "barrier", [to, "0", flag] if modes == ["red", "or"]:
            return write(to, "pred", f"emulator_barrier_or({number}, {read(flag, 'pred')})")
        case "vote", [to, flag, mask] if "any" in modes:
            return write(to, "pred", f"__any_sync({read(mask, 'u32')}, {read(flag, 'pred')})")
        case "call", [result, function, arguments]:
            return f"{function}({', '.join(split(result[1:-1]) + split(arguments[1:-1]))});"
        case "ld", [values, place]:
            return access(op, modes, kinds[0], values, place)
        case "st", [place, values]:
            return access(op, modes, kinds[0], values, place)
        case "atom", [to, place, value] if "min" in modes:
            kind, (base, _, offset) = kinds[0], place[1:-1].partition("+")
            return write(to, kind, f"atomicMin(({kind}*)({read(base, 'u64')} + {offset or 0}), {read(value, kind)})")
        case "shfl", [to, value, distance, _, mask] if "bfly" in modes:
            arguments = ", ".join(read(x, "u32") for x in (mask, value, distance))
            return write(to.split("|")[0], "u32", f"emulator_shuffle_xor({arguments})")
        case "cvta", [to, source] if "shared" not in modes:
            return move(kinds[0], to, source)
        case "mov", [to, source]:
            return move(kinds[0], to, source)
        case "selp", [to, yes, no, test]:
            return write(to, kinds[0], f"{read(test, 'pred')} ? {read(yes, kinds[0])} : {read(no, kinds[0])}")
        case "setp", _:
            return compare(modes, kinds[0], operands)
    to, *sources = operands
    code = convert(modes, kinds, to, sources) if op == "cvt" else calculate(op, modes, kinds[0], to, sources)
    for rounding in {"rz", "rm", "rp"}.intersection(modes):
        code = f"fesetround({rounding}); {code} fesetround(rn);"
    return code


def parameters(text: str) -> list[tuple[str, int, int]]:
    """The name, size and alignment of each variable that is declared."""
    found = re.findall(VARIABLE, text)
    variables.update(name for _, _, name, _ in found)
    return [(name, int(width) // 8 * int(n or 1), int(align or int(width) // 8)) for align, width, name, n in found]


def declaration(text: str) -> str:
    if text.startswith(".reg"):
        names = re.sub(r"^\.reg *\.\w+", "", text).replace(" ", "").split(",")
        scopes[-1].update(names)
        return f"Register {', '.join('_' + name.lstrip('%') for name in names)};".replace("<", "[").replace(">", "]")
    # PTX does not state the size of dynamic shared memory, so only a run from source checks its bounds.
    if text.startswith(".extern .shared"):
        text = text.removeprefix(".extern ").replace("[]", f"[{64 << 10}]")
    space = text.split()[0]
    [(name, size, alignment)] = parameters(text.removeprefix(space))
    if space in (".global", ".const"):
        values = text.partition("=")[2].strip(" {}")
        if "[" in text:
            return f"alignas({alignment}) static const u8 {name}[{size}] = {{{values}}};"
        return f"static const u{8 * size} {name}[] = {{{read(values or '0', f'u{8 * size}')}}};"
    if space == ".shared":
        shared.add(name)
    return f"alignas({alignment}) {'static' * (space == '.shared')} u8 {name}[{size}];"


def header(text: str) -> tuple[str, str]:
    """A function's signature, and what its body starts with."""
    scratch = "u64 at; u128 sum; bool carry;"
    kernel = re.search(r"\.entry (\w+)", text)
    if not kernel:
        name = re.findall(rf"({SYMBOL}) ?\(", text.replace(".func", ""))[-1]
        return f"static void {name}({', '.join('u8* ' + each[0] for each in parameters(text))})", scratch
    sizes, offset = [], 0
    for parameter, size, alignment in parameters(text):
        offset += -offset % alignment
        scratch += f"const char* const {parameter} = packed + {offset};"
        offset += size
        sizes.append(size)
    return f"PTX_KERNEL({kernel[1]}, {', '.join(map(str, sizes))})", scratch


def translate(ptx: str) -> list[str]:
    ptx = " ".join(re.sub(r"(?m)//.*|^\s*\.(version|target|address_size|pragma) .*", "", ptx).split())
    # A function's header; a brace or a label; a statement.
    pieces = rf" *(?:((?:\.visible |\.weak )?\.(?:entry|func)\b[^{{;]*[{{;])|([{{}}]|{SYMBOL}:)|([^;]*);)"
    lines = []
    for number, (function, mark, statement) in enumerate(re.findall(pieces, ptx)):
        if (function + mark).endswith("{"):
            scopes.append(set())
        elif mark == "}":
            scopes.pop()
        if function:
            signature, start = header(function)
            lines.append(signature + function[-1] + start * function.endswith("{"))
        elif mark:
            lines.append(mark + ";" * mark.endswith(":"))
        elif statement.startswith("."):
            lines.append(declaration(statement))
        elif statement:
            [(guard, name, operands)] = re.findall(r"^(?:@(\S+) )?([\w.:]+)(.*)", statement)
            try:
                code = instruction(name, split(operands), number)
            except (KeyError, ValueError, IndexError):
                sys.exit(f"this PTX is not emulated: {statement}")
            lines.append(f"if ({read(guard, 'pred')}) {{ {code} }}" if guard else code)
    return lines


if __name__ == "__main__":
    print("\n".join(translate(sys.stdin.read())))
