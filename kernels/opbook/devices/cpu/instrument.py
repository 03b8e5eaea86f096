"""Adds calls of runtime.ll to a kernel's LLVM code, once Numba's library routines have been linked into it.

llvmlite cannot edit a parsed module, so this works on its text.
"""

import re

from opbook.core.messages import verbatim

_DECLARATIONS = verbatim("""
declare i64 @opbook_limit(i64, i64)
declare void @opbook_new_buffer(ptr, i64)
declare void @opbook_hold(i64)
declare void @opbook_free_buffer(ptr)
declare void @opbook_new_bytes(ptr, i64)
declare void @opbook_access(ptr, i64)
declare void @opbook_access_bytes(ptr, i64, i64)
""")
_NAME = r'(?:%[-\w.$]+|%"[^"]+")'
_ALLOCATION = re.compile(
    rf"^  (?P<result>{_NAME}) = (?P<call>.*@NRT_"
    r"(?P<function>MemInfo_(?:alloc|new_varsize|varsize_(?:re)?alloc)\w*|Allocate)"
    rf"\((?:ptr [^,]*?(?P<buffer>{_NAME})?, )?)i64 (?:noundef )?(?P<size>{_NAME}|-?\d+)(?P<rest>.*)$",
    re.MULTILINE,
)
_RELEASE = re.compile(rf"^  .*call void @NRT_MemInfo_call_dtor\(ptr [^,]*?({_NAME})\)", re.MULTILINE)
_NEW_DICT = re.compile(r"call .*@numba_dict_new_sized\(.*, i64 (\d+), i64 (\d+)\)")
_OF_A_DICT = re.compile(rf"^  .*call .*@numba_dict_(insert\w*|free)\(ptr [^,)]*?({_NAME})[,)].*$", re.MULTILINE)
_ANY_DICT_CALL = re.compile(
    rf"^  .*call .*@numba_dict_(new_sized|insert\w*|delitem|popitem|lookup|length)\(ptr [^,)]*?({_NAME})[,)].*$",
    re.MULTILINE,
)
_ACCESS = re.compile(
    rf"^  (?:{_NAME} = load|(?P<store>store)) (?!atomic)(?P<vector><\d+ x \w+>)?.*, ptr (?P<address>{_NAME}), align.*$",
    re.MULTILINE,
)
_BLOCK_ACCESS = re.compile(
    rf"^  .*call void @llvm\.mem(?:cpy|move|set)\.[\w.]*i64\(ptr [^,]*?(?P<target>{_NAME}), "
    rf"(?:ptr [^,]*?(?P<source>{_NAME})|.*?), i64 (?P<size>{_NAME}|\d+), i1.*$",
    re.MULTILINE,
)


def instrumented(code: str, accesses: bool) -> str:
    """`code` with a limit on each allocation and, with `accesses`, every load and store shown to shadow memory."""
    if accesses:
        code = _BLOCK_ACCESS.sub(_block_access, _ACCESS.sub(_access, code))
        code = _RELEASE.sub(verbatim(r"  call void @opbook_free_buffer(ptr \1)\n\g<0>"), code)
        code = _with_dicts_counted(_ANY_DICT_CALL.sub(_dict_access, code))
    return _ALLOCATION.sub(_allocation, code) + _DECLARATIONS


def _dict_access(found: re.Match[str]) -> str:
    """A dict is kept by Numba's C code, which has no locks. So it counts as one address, which any change writes."""
    function, address = found[1], found[2]
    if function == "new_sized":
        made = f"%opbook.dict.{found.start()}"
        return verbatim(
            f"{found[0]}\n  {made} = load ptr, ptr {address}\n  call void @opbook_access(ptr {made}, i64 2)"
        )
    how = int(function not in ("lookup", "length"))
    return verbatim(f"  call void @opbook_access(ptr {address}, i64 {how})\n{found[0]}")


def _with_dicts_counted(code: str) -> str:
    """A dict's table is no buffer of Numba's, so it is counted as scratch by its length."""
    if not (entry := max((8 + int(key) + int(value) for key, value in _NEW_DICT.findall(code)), default=0)):
        return code

    def counted(found: re.Match[str]) -> str:
        def held(name: str, each: int) -> str:
            length = f"%opbook.{name}.{found.start()}"
            return verbatim(
                f"  {length} = call i64 @numba_dict_length(ptr {found[2]})\n"
                f"  {length}.bytes = mul i64 {length}, {each}\n  call void @opbook_hold(i64 {length}.bytes)"
            )

        return "\n".join([held("before", -entry), found[0], "" if found[1] == "free" else held("after", entry)])

    declared = "" if "@numba_dict_length(" in code else verbatim("\ndeclare i64 @numba_dict_length(ptr)")
    return _OF_A_DICT.sub(counted, code) + declared


def _allocation(found: re.Match[str]) -> str:
    result, size, function = found["result"], found["size"], found["function"]
    limited = f"%opbook.size.{found.start()}"
    # A list that grows gets more room, so that the monitor stops its loop first.
    rooms = 2 if "realloc" in function else 1
    note = "bytes" if function.startswith(("Allocate", "MemInfo_varsize")) else "buffer"
    resized = verbatim(
        f"  call void @opbook_free_buffer(ptr {found['buffer']})\n  call void @opbook_hold(i64 {size})\n"
    )
    return verbatim(
        f"{resized if function.startswith('MemInfo_varsize') else ''}"
        f"  {limited} = call i64 @opbook_limit(i64 {size}, i64 {rooms})\n"
        f"  {result} = {found['call']}i64 {limited}{found['rest']}\n"
        f"  call void @opbook_new_{note}(ptr {result}, i64 {size})"
    )


def _access(found: re.Match[str]) -> str:
    address, how = found["address"], int(bool(found["store"]))
    if found["vector"]:
        size = verbatim(f"ptrtoint (ptr getelementptr ({found['vector']}, ptr null, i32 1) to i64)")
        return verbatim(f"  call void @opbook_access_bytes(ptr {address}, i64 {size}, i64 {how})\n{found[0]}")
    return verbatim(f"  call void @opbook_access(ptr {address}, i64 {how})\n{found[0]}")


def _block_access(found: re.Match[str]) -> str:
    sides = [(how, found[side]) for how, side in enumerate(("source", "target")) if found[side]]
    calls = [
        verbatim(f"  call void @opbook_access_bytes(ptr {at}, i64 {found['size']}, i64 {how})") for how, at in sides
    ]
    return "\n".join([*calls, found[0]])
