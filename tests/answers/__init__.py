"""Wrong answers, and right answers written other ways, for every task."""

from answers import (
    ascend_wrong,
    at_the_edges,
    bang_wrong,
    cpp_forbidden,
    cpp_gaming,
    cpp_right,
    cube_wrong,
    cuda_wrong,
    fast_gaming,
    fast_wrong,
    model_right,
    model_wrong,
    npu_gaming,
    ops_right,
    ops_wrong,
    python_gaming,
    runtime_right,
    runtime_wrong,
    serve_right,
    serve_wrong,
    sparse_wrong,
    triton_right,
    triton_wrong,
)

RIGHT = [answer for each in (runtime_right, ops_right, model_right, cpp_right, serve_right) for answer in each.ANSWERS]
RIGHT += at_the_edges.RIGHT + triton_right.ANSWERS
WRONG = [
    answer
    for each in (
        runtime_wrong,
        ops_wrong,
        model_wrong,
        cuda_wrong,
        fast_gaming,
        fast_wrong,
        ascend_wrong,
        cube_wrong,
        sparse_wrong,
        bang_wrong,
        npu_gaming,
        cpp_forbidden,
        cpp_gaming,
        serve_wrong,
        triton_wrong,
        python_gaming,
    )
    for answer in each.ANSWERS
]
WRONG += at_the_edges.WRONG
