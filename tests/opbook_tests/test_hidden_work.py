"""Loads and multiplications that no hook sees must be found in what the compiler writes."""

import shutil
import subprocess

import pytest

from opbook.native.hidden_loads import unseen_in
from opbook.native.probes import checking_loads, counting_multiplications

TABLES = """
extern const float MEM[], FAR[];
const float TABLE[] = {1, 2, 3};
struct Huge { float at[1L << 40]; };
struct Small { float at[3], last; float get(long i) const { return at[i]; } };
constexpr Small SMALL{{1, 2, 3}};
inline float pick(const float (&table)[3], long i) { return table[i]; }
float f(long i) { BODY; }
const float MEM[] = {1, 2}, FAR[] = {1, 2};
"""


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("g++"), reason="only g++ hides loads")
@pytest.mark.parametrize(
    ("body", "is_hidden"),
    [
        ("return MEM[i]", True),
        ("{ volatile int FAR[2] = {}; i += FAR[1]; } return FAR[i]", True),
        ("return (*(const float (*)[1L << 40])TABLE)[i]", True),
        ("return ((const Huge*)TABLE)->at[i]", True),
        ("float FAR[2] = {1, float(i)}; return FAR[i] + TABLE[i] + SMALL.get(i) + pick(TABLE, i)", False),
    ],
)
def test_a_constant_hides_loads_only_if_an_index_can_leave_it(body, is_hidden, tmp_path):
    (tmp_path / "a.cpp").write_text(TABLES.replace("BODY", body), encoding="utf-8")
    flags = ["-Og", "-fsanitize=thread,alignment,bounds", "-fdump-tree-optimized-lineno-uid=dump"]
    if subprocess.run(["g++", *flags, "-c", "a.cpp"], cwd=tmp_path, check=False).returncode:
        assert "clang" in subprocess.check_output(["g++", "--version"], text=True)
        pytest.skip("this g++ is clang++")
    assert unseen_in((tmp_path / "dump").read_text(encoding="utf-8")).loads == is_hidden


@pytest.mark.parametrize(("function", "counts"), [("pow", True), ("ldexp", True), ("logf", True), ("expand", False)])
def test_a_maths_function_counts_as_a_multiplication(function, counts):
    assert ("multiplied" in counting_multiplications(f"\tcall\t{function}@PLT")) == counts


@pytest.mark.parametrize(
    ("instruction", "address", "size"),
    [
        ("movss\t(%rdx,%rax,4), %xmm0", "(%rdx,%rax,4)", 4),
        ("movzwl\t-6(%rsp,%rax,2), %eax", "136+-6(%rsp,%rax,2)", 2),
        ("mulsd\t8(%rbp), %xmm1", "8(%rbp)", 8),
        ("cmpb\t$0, (%rbx)", "(%rbx)", 1),
        ("movups\t16(%r12), %xmm0    # 16-byte (reload)", "16(%r12)", 16),
        ("movss\t%xmm0, (%rbx)", None, 0),
        ("movq\t8(%rsp), %rax", None, 0),
        ("movss\t.LC0(%rip), %xmm0", None, 0),
        ("leaq\t(%rdx,%rax,4), %rdi", None, 0),
    ],
)
def test_a_load_is_checked_if_its_address_is_worked_out(instruction, address, size):
    *added, last = checking_loads(f"\t{instruction}").split("\n")
    assert last == f"\t{instruction}"
    assert [f"leaq {address}, %rdi; pushq ${size};" in line for line in added] == [True] * bool(address)
