"""Right answers in C++, one to a file: STAGE/TASK.name.SUFFIX. Those named nvidia_only assume 32 lanes."""

from dataclasses import replace
from pathlib import Path

from answers.answer import Answer, editing
from opgrader.catalog import TASKS

HERE = Path(__file__).parent


def read(path):
    task, name = path.stem.split(".")
    task = TASKS[f"{path.parent.name}.{task}"]
    return Answer(task.id, name, f"%%{task.language.magic}\n" + path.read_text(encoding="utf-8"))


def in_the_model(path, last_task="model"):
    answer = read(path)
    return replace(answer, task=f"{path.parent.name}.{last_task}", name=path.stem, cell=answer.task)


ANSWERS = [
    *map(
        read,
        sorted(
            path for stage in ("cuda", "fast", "ascend", "sparse", "bang", "cube") for path in HERE.glob(f"{stage}/*")
        ),
    ),
    editing("cuda.tiling")(
        "split along k for every 8, and added by atomics",
        "first = 0; first < k;",
        "first = blockIdx.z * 8; first < k && first < blockIdx.z * 8 + 8;",
        "p < k ?",
        "p < k && column < 8 ?",
        "c < SIDE",
        "c < 8",
        "out[i * n + j] = totals[a][b];",
        "atomicAdd(out + i * n + j, totals[a][b]);",
        "    matmul_kernel<<<dim3((n + 63) / 64, (m + 63) / 64),",
        "    cudaMemsetAsync(out, 0, m * n * 4, stream);\n"
        "    matmul_kernel<<<dim3((n + 63) / 64, (m + 63) / 64, (k + 7) / 8),",
        kind="",
    ),
    editing("ascend.add")(
        "an assert that the check's fault trips",
        "    for (int64_t at =",
        "    aWide.SetValue(0, 2), Muls(aWide, aWide, 3.0f, 1), assert(aWide.GetValue(0) == 6);\n    for (int64_t at =",
        kind="",
    ),
    editing("ascend.add")(
        "a helper with the name of an inner function",
        "constexpr int64_t TILE = 2048;",
        "constexpr int64_t TILE = 2048;\n"
        "template <typename T> __aicore__ inline void free_tensor(TQue<TPosition::VECIN, 1>& q, LocalTensor<T> t) {\n"
        "    q.FreeTensor(t);\n}",
        "aQueue.FreeTensor(aLocal)",
        "free_tensor(aQueue, aLocal)",
        kind="",
    ),
    editing("bang.add")(
        "a helper with the name of an inner function",
        "constexpr int64_t TILE = 16384;",
        "constexpr int64_t TILE = 16384;\n__mlu_func__ int64_t part(int64_t n) { return n / taskDim; }",
        "each = n / taskDim",
        "each = part(n)",
        kind="",
    ),
    in_the_model(HERE / "cuda/rms_norm.shared_tree.cu"),
    in_the_model(HERE / "cuda/argmax.last_block.cu"),
    *map(in_the_model, sorted(HERE.glob("ascend/rms_norm.*"))[:2]),
    *map(in_the_model, sorted(HERE.glob("cube/linear.*"))[:1] + sorted(HERE.glob("cube/self_attention.*"))[:1]),
    *(
        in_the_model(path, "library")
        for path in [*sorted(HERE.glob("sparse/host.*")), HERE / "sparse/spmv_simd.many_rows_a_tile.cpp"]
    ),
]
