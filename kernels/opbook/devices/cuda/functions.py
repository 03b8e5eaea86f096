"""The host functions that the CUDA answers define."""

from dataclasses import replace

from opbook.native.functions import Function, launcher_of
from opbook.ops import table

NATIVE_TYPES = {"f32": "float", "f16": "__half", "bf16": "__nv_bfloat16"}
STREAM = "cudaStream_t"

OPERATORS = {name: launcher_of(operator, STREAM) for name, operator in table.OPERATORS.items()}
# `linear` for one row. A model decodes with it, if there is one.
MATVEC = launcher_of(replace(table.OPERATORS["linear"], name="matvec", sizes="n k"), STREAM)

_COPY = "void* dst, const void* src, size_t nbytes, bool to_device, bool from_device"
RUNTIME = {
    function.name: function
    for function in (
        Function("malloc_device", "size_t nbytes", returns="void*"),
        Function("malloc_host", "size_t nbytes", returns="void*"),
        Function("free_device", "void* pointer"),
        Function("free_host", "void* pointer"),
        Function("device_count", returns="int"),
        Function("get_device", returns="int"),
        Function("set_device", "int index"),
        Function("copy_now", _COPY),
        Function("new_stream", returns="cudaStream_t"),
        Function("copy_async", f"{_COPY}, cudaStream_t stream"),
        Function("synchronize", "cudaStream_t stream"),
        Function("wait_for", "cudaStream_t stream, cudaStream_t other"),
    )
}
