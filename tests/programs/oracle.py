"""Has gdb `step` through a program, and writes what it saw of the file SOURCE to oracle.json.

The result lists calls in order. Each has its visits of lines, with the variables as they stood before.
"""

import json
import os

import gdb

SOURCE = os.environ["SOURCE"]
IS_RUST = SOURCE.endswith(".rs")


def run(command):
    gdb.execute(command, to_string=True)


def spell(value):
    """The value as its language prints it. Raises for the kinds that this oracle does not read."""
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_INT:
        return str(int(value))
    if kind.code == gdb.TYPE_CODE_BOOL:
        return str(bool(value)).lower()
    if kind.code == gdb.TYPE_CODE_PTR:
        return spell(value.dereference())
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return spell_list(value, kind.range()[1] + 1)
    if kind.code != gdb.TYPE_CODE_STRUCT or "<" in (kind.name or ""):
        raise ValueError(kind)
    if kind.name.startswith(("&[", "&mut [")):
        return spell_list(value["data_ptr"], int(value["length"]))
    fields = [(field.name, spell(value[field])) for field in kind.fields()]
    if not IS_RUST:
        return "{" + ", ".join(f"{name} = {text}" for name, text in fields) + "}"
    if kind.name.startswith("("):
        return "(" + ", ".join(text for _, text in fields) + ")"
    if "{" in kind.name:
        raise ValueError(kind)
    return kind.name.split("::")[-1] + " { " + ", ".join(f"{name}: {text}" for name, text in fields) + " }"


def spell_list(items, length):
    texts = ", ".join(spell(items[index]) for index in range(min(length, 100)))
    return f"[{texts}]" if IS_RUST else f"{{{texts}}}"


def variables(frame):
    """Innermost first, so that a name's first entry is the one in sight."""
    seen, block = {}, frame.block()
    while True:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.name not in seen:
                try:
                    text = spell(symbol.value(frame))
                except (ValueError, gdb.error):
                    text = None
                seen[symbol.name] = {"text": text, "declared": 0 if symbol.is_argument else symbol.line}
        if block.function:
            return seen
        block = block.superblock


def own_functions():
    """By their first addresses."""
    found = {}
    with open(SOURCE) as source:
        count = len(source.readlines())
    for line in range(1, count + 1):
        try:
            places = gdb.decode_line(f"{SOURCE}:{line}")[1] or ()
        except gdb.error:
            continue
        for place in places:
            block = gdb.block_for_pc(place.pc)
            while block and not block.function:
                block = block.superblock
            if block and block.function.symtab.filename.endswith(SOURCE):
                found[block.start] = block.function
    return found


run("set debuginfod enabled off")
# gdb 13 crashes on printing some of the values that the library returns.
run("set print finish off")
run("set backtrace past-main on")
run("starti")
functions = own_functions()
for address in functions:
    run(f"break *{address}")
run("continue")

calls, open_calls = [], {}
while not calls or main.is_valid():
    frame = gdb.newest_frame()
    if frame.type() == gdb.INLINE_FRAME:
        run("step")
        continue
    function = frame.function()
    if not (function and function.symtab.filename.endswith(SOURCE)):
        run("finish")
        continue
    stack = int(frame.older().read_register("rsp"))
    if frame.pc() in functions:
        if not calls:
            main = frame
        open_calls[stack] = {"function": function.name, "line": function.line, "visits": []}
        calls.append(open_calls[stack])
    visits, place = open_calls[stack]["visits"], frame.find_sal()
    if place.line and place.symtab.filename.endswith(SOURCE) and not (visits and visits[-1]["line"] == place.line):
        is_jump = frame.architecture().disassemble(frame.pc())[0]["asm"].startswith("jmp")
        visits.append({"line": place.line, "is_jump": is_jump, "variables": variables(frame)})
    run("step")

with open("oracle.json", "w") as file:
    json.dump(calls, file)
