"""The simulator takes CUDA as people write it, and computes what a card does."""

import ml_dtypes
import numpy as np
import pytest

from opbook import DeviceError
from opbook.devices import target_of
from opbook.native.build import Compiler, host_compiler
from opbook.native.cell import Cell
from opbook.native.compile import build
from opbook.native.functions import launcher
from opbook.native.session import Session
from programs import around, printed, run

pytestmark = pytest.mark.slow


def numbers(*arguments, **options):
    return list(map(int, printed(*arguments, **options)))


@pytest.mark.parametrize("checked", [True, False])
def test_each_thread_of_a_3d_grid_runs_once(each_compiler, checked):
    body = 'printf("%u%u%u%u%u%u ", blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);'
    ran = printed(around(body, "dim3(2, 3, 4), dim3(5, 1, 2)"), checked=checked)
    assert sorted(ran) == ["".join(map(str, index)) for index in np.ndindex(2, 3, 4, 5, 1, 2)]


@pytest.mark.parametrize(("device", "lanes"), [("nvidia-sim", 32), ("metax-sim", 64), ("moore-sim", 128)])
def test_warp_calls(each_compiler, device, lanes):
    lane, warp = np.arange(256) % lanes, np.arange(256) // lanes * lanes
    expected = {
        "warpSize": lanes,
        "__shfl_sync(~0, t, 3)": warp + 3,
        "__shfl_sync(~0, t, 9, 8)": warp + lane // 8 * 8 + 1,
        "__shfl_down_sync(~0, t, 5)": warp + np.where(lane + 5 < lanes, lane + 5, lane),
        "__shfl_up_sync(~0, t, 2, 16)": warp + np.where(lane % 16 >= 2, lane - 2, lane),
        "__shfl_xor_sync(~0, 0.5 * t, 6) * 2": warp + (lane ^ 6),
        "__ballot_sync(~0, t % warpSize != 1) >> (warpSize - 2)": 3,
        "__ballot_sync(~0, t % 3 == 0) & 7": np.array([1, 4, 2])[warp % 3],
        "__any_sync(~0, t == 130)": warp == 128,
        "__all_sync(~0, t != 130)": warp != 128,
        "__match_any_sync(~0, t % 2) & 15": np.where(lane % 2, 10, 5),
        "t % 2 ? __activemask() & 15 : 0": lane % 2 * 10,
        "__reduce_max_sync(~0, t)": warp + lanes - 1,
        "__syncthreads_count(t < 100)": 100,
    }
    results = ", ".join(f"int({call})" for call in expected)
    body = f'int got[] = {{t, {results}}};\nfor (int each : got) printf("%d ", each);'
    rows = sorted(np.reshape(numbers(around(body, "1, 256"), device), (256, -1)).tolist())
    for (call, right), got in zip(expected.items(), np.transpose(rows)[1:], strict=True):
        assert (got == right).all(), call


def test_atomics(each_compiler):
    body = """
        int* n = (int*)x;
        atomicAdd(n, t), atomicMax(n + 1, t), atomicMin(n + 2, -t), atomicOr(n + 3, 1 << t % 5);
        atomicInc((unsigned*)n + 4, 9), atomicSub(n + 5, 2);
        for (int old = 0, seen; (seen = atomicCAS(n + 6, old, old + 3)) != old;) old = seen;
    """
    after = 'int n[7]; cudaMemcpy(n, x, sizeof n, cudaMemcpyDeviceToHost); for (int each : n) printf("%d ", each);'
    assert numbers(around(body, "2, 64", after)) == [4032, 63, -63, 31, 8, -256, 384]


def test_launches_as_people_write_them(each_compiler):
    source = """
        #include <vector>
        namespace ops {
        template <typename T, int N> __global__ void __launch_bounds__(64) say(T value, const int* none) {
            static __shared__ __align__(16) volatile T a[N], b;  // kernel<<<1, 1>>>() in a comment
            a[0] = value, b = N;
            printf("%d ", int(a[0] + b) + (none ? 100 : 0));
        }
        }
        __constant__ int offset;
        __global__ void plain() { printf("%d <<<>>> ", offset); }
        #define LAUNCH(T, value) \\
            ops::say<T, 1> \\
                <<<1, 1>>>(value, nullptr)
        int main() {
            std::vector<std::vector<std::vector<int>>> nested(1);
            ops::say<float, (4 >> 1)>
                <<< dim3(nested.size()),  /* threads */
                    8 >> 3 >>>
                (1.5f, NULL);
            LAUNCH(int, 7);
            int five = 5;
            cudaMemcpyToSymbol(offset, &five, sizeof five);
            if (five) plain << <1, 1 >> > (); else return 1;
        }
    """
    assert printed(source) == ["3", "8", "5", "<<<>>>"]


def test_a_stream_runs_as_late_as_it_may():
    source = """
        __global__ void say(int n) { printf("%d ", n); }
        int main() {
            cudaStream_t a, b;
            cudaStreamCreate(&a), cudaStreamCreate(&b);
            say<<<1, 1, 0, a>>>(3);
            say<<<1, 1, 0, b>>>(2);
            printf("1 ");
            cudaStreamSynchronize(b);
            say<<<1, 1>>>(4);
        }
    """
    assert numbers(source) == [1, 2, 3, 4]


@pytest.mark.parametrize(("dtype", "name"), [(np.float16, "f16"), (ml_dtypes.bfloat16, "bf16")])
def test_half_conversions_are_numpys(each_compiler, dtype, name):
    source = """
        #include <cuda_bf16.h>
        template <typename T> __global__ void both(T* narrow, float* wide, const float* x, const T* h, int64_t n) {
            for (int64_t i = 0; i < n; ++i) narrow[i] = T(x[i]), wide[i] = float(h[i]);
        }
        template <typename T>
        void convert(T* narrow, float* wide, const float* x, const T* h, int64_t n, cudaStream_t) {
            both<<<1, 1>>>(narrow, wide, x, h, n);
        }
    """
    convert = launcher("convert", "T* narrow, float* wide, const float* x, const T* h", "n", lambda *a: (*a, a[0].size))
    halves = np.repeat(np.arange(2**16, dtype=np.uint16), 4).view(dtype)
    # Each half, then the floats just under, on and just over the midpoint to the next.
    with np.errstate(all="ignore"):
        low = halves.astype(float)
        high = np.where(np.isinf(above := np.roll(low, -4)), 2 * low - np.roll(low, 4), above)
        x = ((low + high) / 2).astype(np.float32)
        x = (x.view(np.int32) + np.tile(np.int32([0, -1, 0, 1]), 2**16)).view(np.float32)
        x[::4] = low[::4]
        session = Session(target := target_of("nvidia-sim"))
        module = session.load(build(Cell(source), [convert], target))
        outputs = {"narrow": np.empty_like(halves), "wide": np.empty_like(x)}
        got = session.run_on_arrays(module, convert, name, outputs, {"x": x, "h": halves})
        np.testing.assert_array_equal(got["narrow"].astype(float), x.astype(dtype).astype(float))
        np.testing.assert_array_equal(got["wide"], low)


@pytest.mark.parametrize(
    ("body", "counts"),
    [
        ("x[t] = 1;", {"bytes stored": 128, "global transactions": 4}),
        ("x[t + 1] = 1;", {"global transactions": 5}),
        ("x[2 * t] += 1;", {"bytes loaded": 128, "bytes stored": 128, "global transactions": 16}),
        ("((float2*)x)[t] = make_float2(t, t);", {"bytes stored": 256, "global transactions": 8}),
        ("__shared__ float s[32][32]; s[0][t] = 1;", {"shared requests": 1, "bank conflicts": 0}),
        ("__shared__ float s[32][32]; s[t][0] = 1;", {"shared requests": 1, "bank conflicts": 31}),
        ("__shared__ float s[32][33]; s[t][0] = 1;", {"bank conflicts": 0}),
        ("__shared__ float s[64]; s[2 * t] = 1; __syncthreads(); x[t] = s[0];", {"bank conflicts": 1, "launches": 1}),
    ],
)
def test_counters(each_compiler, body, counts):
    first, second = (run(around(body, "1, 32"), tracing=True).trace.summary() for _ in range(2))
    assert first == second and {name: first[name] for name in counts} == counts


def test_a_cell_from_a_web_page_or_from_windows():
    source = around('printf("%d\\n", t);\nx[t + 63] = 1;', "1, 2")
    done = run("\ufeff// 你好\n" + source.replace(" ", "\u00a0").replace("\n", "\r\n").replace(";", ";\u200b"))
    assert done.printed == "0\n1\n" and [(f.kind, f.line) for f in done.faults] == [("out-of-bounds", 5)]


def test_a_copy_past_a_vector_is_found_before_it_breaks_the_heap():
    copy = "std::vector<float> v(63);\ncudaMemcpy(v.data(), x, 64 * sizeof(float), cudaMemcpyDeviceToHost);"
    (fault,) = run("#include <vector>\n" + around("", after=copy)).faults
    assert fault.kind == "out-of-bounds" and "v.data()" in fault.code and "has only 252" in fault.message


def test_an_unchanged_cell_is_not_compiled_again(monkeypatch):
    from opbook.native import compile

    run(source := around("x[t] = 2;"))
    compile._build.cache_clear()  # as in a new process
    monkeypatch.setattr(Compiler, "run", lambda *_: pytest.fail("it was compiled"))
    assert run(source, "moore-sim").faults == []
    with pytest.raises(pytest.fail.Exception):
        run(f"{source}// {np.random.default_rng().random()}")


def test_with_no_compiler_it_says_how_to_get_one(monkeypatch, tmp_path):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(DeviceError, match=r"no C\+\+ compiler.*apt install g\+\+"):
        host_compiler()
    monkeypatch.setenv("CXX", "g++-99")
    with pytest.raises(DeviceError, match=r"CXX is g\+\+-99, which cannot be found"):
        host_compiler()
