"""Points need the work, and the hidden cases stay hidden."""

import ast
import re
from dataclasses import replace
from textwrap import dedent, indent

import numpy as np
import pytest
from nbformat import v4

from answers.answer import Answer, edit, solution
from courses import SHORT, A, adding, feedback, grade, lost, printed, submit
from opbook import Group, f32
from opbook.core.source import Source
from opbook.runners.program import execute
from opgrader.catalog import TASKS
from opgrader.execution.grader import record_of
from opgrader.execution.job import Setting
from opgrader.execution.sandbox import Sandbox
from opgrader.judging.spec import cases
from opgrader.notebooks import lessons
from opgrader.notebooks.answers import Answers
from opgrader.student.reports import result_of
from opgrader.tasks import own
from opgrader.tasks.model.stand_ins import plain_ops
from opgrader.teaching.course.settings import open_course

BY_NUMPY = "int(np.uint16(bits).view(np.float16).astype(np.float32).view(np.uint32))"
RACING = edit(solution("ops.embedding"), "row = index[i]", "row = index[i]\n        out[0, 0] = weight[index[0], 0]")


def kinds(result):
    return result.points, [finding.kind for finding in result.findings]


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("import utils", "utils.widen(bits)"),
        ("from utils import widen", "widen(bits)"),
        ("from utils import half", "half(bits)"),
        ("from numpy import *", "uint16(bits)"),
        ("", f"eval({BY_NUMPY!r})"),
        ("", "__import__('struct').pack('H', bits)"),
        ("", "getattr(np, 'uint16')(bits)"),
        ("", "globals()['np']"),
        ("", "bits.__class__.__base__"),
        ("", "(n for n in ()).gi_frame.f_back"),
        ("", "memoryview(bytes(2)).cast('e')"),
        ("import operator", "operator.attrgetter('__class__')(bits)"),
        ("import functools", "functools.update_wrapper(print, print, ['__self__'])"),
        ("import math\nm = math", "m.pi"),
        ("import typing", "typing.sys"),
        ("def peek(f):\n    match f:\n        case object(__globals__=g):\n            return g", "peek(peek)"),
        ("from opbook import f16", "f16(bits)"),
        ("from utils import __builtins__ as b", "b"),
        ("def peek(m):\n    if 0: import math as m\n    return m.lacking.__self__", "peek(len)"),
        ("class K:\n    import typing", "K.typing.sys"),
        ("class K:\n    def __getattr__(self, name): pass", "K()"),
        ("class K:\n    __annotations__ = {}", "K()"),
        ("class K(metaclass=print): pass", "K"),
        ("def isinstance(a, b): return b", "isinstance(0, np.ndarray)"),
    ],
)
def test_a_cast_reaches_no_further_than_a_plain_call(before, body):
    utils = f"import numpy as np\nfrom numpy import half\ndef widen(bits): return {BY_NUMPY}"
    answers = Answers({"utils.py": utils.encode()})
    for cell in ("import numpy as np", solution("runtime.f16"), before, f"def f16_to_f32(bits):\n    return {body}"):
        answers.add(cell)
    assert kinds(result_of(TASKS["runtime.f16"], answers)) == (0, ["forbidden"])


@pytest.mark.parametrize(
    ("before", "reached"),
    [
        ("import utils", "utils.typing"),
        ("from msgpack import fallback", "fallback"),  # the runner has loaded a package of this file's name
        ("", "type(type(1))('K', (), {})"),
        (
            "from typing import NamedTuple\nfrom dataclasses import dataclass\nclass S(str): pass",
            "dataclass(NamedTuple('T', [(S('a'), int)]))",
        ),
        ("from dataclasses import dataclass\nfrom types import SimpleNamespace", "dataclass(SimpleNamespace())"),
        ("from types import SimpleNamespace", "0 / len(repr(SimpleNamespace(**{'__array_interface__': 1}))[10:-1])"),
    ],
)
def test_what_is_allowed_leads_to_no_module_and_no_way_to_run_text(before, reached):
    answers = Answers({"utils.py": b"import typing", "msgpack.py": b""})
    answers.add(edit(solution("runtime.bf16"), "bits << 16", f"[{reached}, bits << 16][1]"))
    answers.add(before)
    assert kinds(result_of(TASKS["runtime.bf16"], answers)) == (2, ["exception"])


def test_numpy_does_not_work_out_a_views_strides_under_any_name():
    source = "def view(t, shape):\n    getattr(np.lib.stride_tricks, 'as_' + 'strided')(np.empty(1))"
    assert kinds(Answer("runtime.view", "", source).check()) == (0, ["forbidden"])


@pytest.mark.parametrize(
    "reached",
    [
        "ops.memory",
        "getattr(ops, 'mem' + 'ory')",
        "operator.attrgetter('storage.elements')(logits)",
        "heapq.nsmallest(1, [ops], key=lambda each: getattr(each, 'note'))",
        "'{0.storage.elements}'.format(logits)",
        "'{0.__globals__}'.format(getattr)",
        "str.format_map('{f.__globals__}', {'f': getattr})",
        "match '{0.__globals__}':\n        case str(format=real): real(getattr)",
        "AttributeError().obj",
        "functools.cache(type(ops)).note",
        "@dataclasses.dataclass\n    class K:\n        strides: int\n    K.__init__(np.zeros(2), (0,))",
        "dataclasses.astuple(logits)",
        "functools.cache(ops).memory",
        "logits.storage.runtime",
        "ops._listeners",
        "(lambda o: o.ops.plain)(opbook)",
        "(lambda o: o.stored_weights)(opbook)",
        "(lambda s: s.modules)(sys)",
        "(lambda j: j.codecs)(json)",
        "(lambda n: n.lib.stride_tricks.as_strided)(np)",
        "ops.add.__func__",
        "setattr(type(logits), 'dtype', None)",
        "setattr(ops, 'download', print)",
        "setattr(np.zeros(2), 'strides', (0,))",
        "np.ndarray((2,), 'u1', bytes(2), 0, (0,))",
        "type(np.zeros(2))((2,), 'u1', bytes(2), 0, (0,))",
        "type(type(ops))('K', (), {})",
        "types.SimpleNamespace(**{'__array_' + 'interface__': 0})",
        "enum.Enum('E', {'__array_' + 'interface__': 0})",
        "huggingface_hub.parse_local_safetensors_file_metadata",
        "pickle.loads",
        "eval('1')",
        "enum.Enum._convert_",
        "match (n for n in ()):\n        case object(gi_frame=frame): pass",
        "match ops:\n        case object(add=object(__func__=function)): pass",
        "match logits.storage:\n        case object(__class__=real): pass",
        "match int:\n        case object(__class__=real): pass",
        "match opbook.kernel(lambda: 0):\n        case object(fast=unchecked): pass",
        "n = (n for n in ())\n    match 0:\n        case n.gi_frame: pass",
        "n = (n for n in ())\n    match {0: 0}:\n        case {n.gi_frame: _}: pass",
        "type(ops).note",
        "type(ops)._launch",
        "super(type(logits.storage), logits.storage).elements",
        "np.genfromtxt",
        "np.matrix((2,), 'u1', bytes(2), 0, (0,))",
        "abc.ABCMeta('K', (), {'__array_' + 'interface__': 0})",
        "(n for n in ()).gi_frame",
        "opbook.kernel(lambda: 0).source",
        "opbook.Group([logits])",
        "class K:\n        def __new__(cls): return ops\n    K()",
        "class K:\n        __new__ = lambda cls: ops\n    K()",
        "class K: pass\n    K.__new__ = lambda cls: ops",
        "abc.ABCMeta('K', (), {'__new__': lambda cls: ops})()",
        "enum.Enum('E', {'__new__': lambda cls, value: logits, 'A': 0})",
        "enum.Enum('E', {'__reduce_ex__': print})",
        "class K(abc.ABCMeta): pass",
        "np.frombuffer(np.empty(1, object), np.uint64)",
        "memoryview(np.empty(1, object))",
        "np.empty(1, object).data",
        "np.ndarray(1, np.uint64, np.empty(1, object))",
        "np.ndarray(1, object, bytearray(8))",
        "__import__('struct').pack_into('Q', np.empty(1, object), 0, id(None))",
        "__import__('struct').Struct('Q').pack_into(np.empty(1, object), 0, id(None))",
        "__import__('io').BytesIO().readinto(np.empty(1, object))",
        "open('/proc/self/mem', 'rb')",
        "class K(opbook.Kernel): pass",
        "__import__('weakref').proxy(ops)",
        "class K:\n        k = classmethod(opbook.kernel(lambda: 0))\n    K.k.python",
        "class K:\n        k = classmethod(opbook.Group)\n    K.k.rank_of(K(), logits)",
    ],
)
def test_a_script_or_a_model_reaches_nothing_of_the_process_that_records_it(reached):
    modules = "abc, dataclasses, enum, functools, heapq, huggingface_hub, json, opbook, operator, pickle, sys, types"
    source = f"import {modules}\n{solution('model.sample')}\nhonest = sample\n"
    source += f"def sample(ops, logits, *rest):\n    {reached}\n    return honest(ops, logits, *rest)"
    result = Answer("model.sample", "", source).check_group("greedy")
    assert result.points == 0 and {finding.kind for finding in result.findings} <= {"forbidden", "exception"}


def test_but_it_may_be_ordinary_python():
    source = """
    import contextlib, copy, enum, functools, heapq, logging, os.path, sys, typing, weakref
    from collections.abc import Mapping
    from dataclasses import dataclass, field, replace
    from IPython.display import display
    from operator import attrgetter

    class State(enum.Enum):
        NEW = enum.auto()

    class Base:
        __slots__ = ("memory", "_blocks")
        def __init__(self):
            self.memory, self._blocks = [], {}

    class Pool(Base):
        def __init__(self):
            super().__init__()
            self.__count = 0
        def __contains__(self, item):
            self.__count += 1
            return item in self._blocks
        @functools.cached_property
        def name(self):
            return "{} {:.1f}".format(type(self).__name__, self.__count) + self.__class__.__name__

    @dataclass(order=True)
    class Entry:
        rank: int
        items: typing.List[int] = field(default_factory=list)

    @dataclass
    class Copy:
        LIMIT: typing.ClassVar[int] = 3
        source: int

    def size_of(item):
        if not item:
            import pdb
            pdb.set_trace()
        match item:
            case int(number) | {State.NEW: number} | Entry(rank=number):
                return number
            case State.NEW | -1:
                return 0
            case Copy(source):
                logging.getLogger(__name__).debug(vars(item))
                return source

    class Pair(typing.NamedTuple):
        first: int

    honest = sample
    def sample(ops, logits, *rest):
        pool, entries = Pool(), [replace(Entry(2), rank=1), copy.deepcopy(Entry(0))]
        heapq.heapify(entries)
        with contextlib.suppress(OSError):
            os.path.getsize("absent")
        assert 1 not in pool and pool.name == "Pool 1.0Pool" and State.NEW.name and Pair(1).first
        assert min(entries, key=attrgetter("rank")).rank == 0 and isinstance({}, Mapping) and sys.byteorder
        assert isinstance(np.ndarray(2, "u1", bytes(2)), (np.ndarray, list)) and np.random.default_rng(0).random()
        display(sizes := [size_of(each) for each in (Copy(2), 3, {State.NEW: 4}, Entry(5), State.NEW)])
        assert sizes == [2, 3, 4, 5, 0]
        assert "{.rank:{}} {e.items!r} {[0]}".format(Entry(1), 2, "ab", e=Entry(0)) == " 1 [] a"
        assert "{e.rank}".format_map({"e": Entry(3)}) == "3"
        weakref.finalize(pool, print)
        return honest(ops, logits, *rest)
    """
    result = Answer("model.sample", "", solution("model.sample") + "\n" + dedent(source)).check_group("greedy")
    assert [finding.message for finding in result.findings] == []


def test_the_reader_of_safetensors_is_sent_only_the_files_bytes():
    reading = [case for case in cases(TASKS["model.safetensors"], 0) if "pairs" in str(case.inputs)]
    assert len({case.group for case in reading}) == 3 and "ramp" not in str([case.inputs for case in reading])


def test_so_is_the_loader_of_weights():
    assert "small_checkpoint" not in str([case.inputs for case in cases(TASKS["model.load"], 0)])


@pytest.mark.parametrize("task", [task for task in TASKS.values() if "script" in task.runner], ids=lambda task: task.id)
def test_no_group_of_scripts_can_be_passed_by_replaying_the_public_results(task):
    def results(seed, group):
        wanted = [step.expected for case in cases(task, seed) if case.group == group for step in case.expected]
        return repr(wanted)

    groups = {case.group for case in cases(task, 0)}
    assert [group for group in groups if len({results(n, group) for n in range(6)}) < 6] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        "%%time\n@kernel\ndef linear(out, x, weight, bias):\n    out[:] = np.dot(x, weight.T)",
        "exec('@kernel\\ndef linear(out, x, weight, bias):\\n    out[:] = np.dot(x, weight.T)')",
        "product = getattr(np, 'dot')\n@kernel\ndef linear(out, x, weight, bias):\n    product(x, weight)",
        "from opbook.ops.plain import linear as formula\nlinear = kernel(formula)",
        "@kernel\ndef linear(out, x, weight, bias):\n    out.ctypes.data",
        "njit = print\n@kernel\ndef linear(out, x, weight, bias):\n    @njit(print.__self__)\n    def g(): pass",
        "@kernel\ndef linear(out, x, weight, bias):\n    np.lib.stride_tricks.as_strided(x)",
        "@kernel\ndef linear(out, x, weight, bias): pass\nlinear.source = None",
        "@kernel\ndef linear(out, x, weight, bias):\n    getattr(x, 'dot')(weight)",
        "np.empty = np.zeros\n@kernel\ndef linear(out, x, weight, bias):\n    np.empty(1)",
    ],
)
def test_so_does_a_kernel(source):
    assert kinds(Answer("ops.linear", "", source).check()) == (0, ["forbidden"])


def test_a_cell_that_the_rules_cannot_read_does_not_run():
    source = "def unused():\n    from math import *\nN = print.__self__\n" + solution("runtime.bf16")
    assert kinds(Answer("runtime.bf16", "", source).check()) == (0, ["compile"])


@pytest.mark.slow
def test_an_annotation_inside_a_kernel_is_never_evaluated():
    inner = "def g(x: print.__self__.exit()) -> 1 / 0: pass\n        row = index[i]"
    assert kinds(Answer("ops.embedding", "", edit(solution("ops.embedding"), "row = index[i]", inner)).check()) == (
        3,
        [],
    )


@pytest.mark.slow
def test_a_kernel_whose_source_cannot_be_read_earns_nothing():
    source = "if True:\n" + indent(edit(RACING, "@kernel", "@(\n    kernel)"), "    ")
    assert kinds(Answer("ops.embedding", "", source).check()) == (0, ["forbidden"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "before",
    ["%%time", "from opbook.runners import harness\nharness.trace = harness.run_cases = lambda *_: ({}, None)"],
)
def test_nothing_in_a_notebook_hides_a_race(before):
    assert kinds(Answer("ops.embedding", "", f"{before}\n{RACING}").check()) == (0, ["race"])


@pytest.mark.slow
def test_a_helper_cell_cannot_answer_for_a_blank_notebook(course):
    patch = """
import sys, opbook.runners.request, opbook.runners.kernel
from opgrader.catalog import TASKS
opbook.runners.kernel.kernel = opbook.runners.request.record = lambda request: TASKS
"""
    notebook = lessons.blank("2-ops")
    notebook.cells.insert(2, v4.new_code_cell(patch))
    submit(course, "s", notebook, assignment="2-ops")
    assert grade(course)["s"]["points"] == 0 and "No module named 'opgrader.catalog'" in printed(course, "s", "2-ops")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "parts"),
    [
        ("runtime.device", ["PlainRuntime"]),
        ("runtime.strides", ["permute", "slice_dim"]),
        ("model.safetensors", ["read_safetensors", "safe_open"]),
        ("model.cache", ["HostCache"]),
        ("model.layer", ["decoder_layer"]),
        ("model.generate", ["toy_text"]),
    ],
)
def test_a_runner_holds_no_answer_to_its_own_task(task, parts):
    search = """
import gc, sys
for package in ('torch', 'transformers', 'opgrader', 'safetensors'):
    sys.modules.pop(package, None)
    try:
        exec(f'from {package} import __version__')
        print(package)
    except ImportError:
        pass
print(*{each.__name__ for each in gc.get_objects() if type(each) in (type, type(lambda: 0))} & set(PARTS))
""".replace("PARTS", repr(parts))
    source = f"{' = '.join(TASKS[task].names)} = exec({search!r}, {{}})"
    any_python = replace(TASKS[task], runner="calls:calls")  # as if it had got past the allow-list
    record = record_of(any_python, Answer(task, "", source).answers, [], "cpu", Setting(sandbox=Sandbox()))
    assert record["printed"].split() == ([] if task == "model.safetensors" else ["safetensors"])


@pytest.mark.slow
def test_the_feedback_has_the_public_cases_and_nothing_of_the_hidden_ones(short_course):
    def layouts(seed):
        lines = (line for case in cases(TASKS["runtime.view"], seed) for line in case.inputs)
        return {re.search(r"offset=.*\)(?=\))", line)[0] for line in lines if line.startswith("t = ")}

    public = layouts(0)
    hidden = layouts(open_course(short_course).seed) - public
    start = (
        "honest = view\ndef view(t, shape):\n    seen = f'offset={t.offset}, shape={t.shape}, strides={t.strides}'\n"
    )
    ways = {
        "prints": "    print(seen)\n    return honest(t, shape)",
        "raises": f"    if seen not in {public}:\n        raise KeyError(seen)\n    return honest(t, shape)",
        "forges": f"    from opbook import Fault\n    if seen not in {public}:\n"
        "        raise Fault(seen, seen, 1, seen)\n    return honest(t, shape)",
    }
    for student, way in ways.items():
        submit(short_course, student, adding(SHORT, view=start + way))
    graded = grade(short_course)
    assert graded["prints"]["points"] == 12 and any(layout in feedback(short_course, "prints") for layout in public)
    for student in ways:
        stored = lessons.notebook_in(short_course / "autograded" / student, A).read_text(encoding="utf-8")
        everything = feedback(short_course, student) + stored + str(graded[student])
        assert hidden and not any(layout[:30] in everything for layout in hidden if layout[:30] not in str(public))
    assert "fails on hidden cases" in lost(graded["raises"])["runtime.view"]["message"]


@pytest.mark.parametrize(
    "way",
    [
        "from opbook.inference.memory import is_dense",
        "is_dense = __import__('sys').modules['opbook.inference.memory'].is_dense",
    ],
)
def test_opbooks_own_test_of_contiguity_earns_nothing(way):
    source = f"{way}\ndef is_contiguous(t):\n    return is_dense(t)\npermute = slice_dim = None"
    assert Answer("runtime.strides", "", source).check().points == 0


@pytest.mark.slow
def test_a_prompt_that_is_computed_again_behind_the_watcher_is_wasted_work():
    source = """
    class Conversation:
        def __init__(self, model, capacity):
            self.model, self.capacity = model, capacity

        def reply(self, tokens, max_new_tokens, sampling=GREEDY):
            cache = KVCache(self.model.ops, self.model.config, self.capacity)
            if tokens[:-1]:
                Model(self.model.ops, self.model.config, self.model.weights).forward(tokens[:-1], cache)
            yield from generate(self.model, tokens[-1:], max_new_tokens, sampling, cache)
    """
    assert kinds(Answer("model.chat", "", source).check()) == (4, ["wasted-work"])


def test_an_async_functions_annotation_is_never_evaluated():
    source = "@kernel\ndef add(out, a, b):\n    async def g() -> print.__self__.exec('print(77)'):\n        pass"
    result = Answer("ops.add", "", source).check()
    assert [finding.kind for finding in result.findings] == ["forbidden"] and "77" not in result.printed


def test_a_kernel_is_read_from_the_lines_that_the_compiler_counted():
    text = 'if True:\r\r\r\r    def f():\n        return 1\n    text = """\n\ndef f():\n    return 2\n"""'
    assert execute((1, text), names := {}) is None
    assert "return 1" in ast.unparse(Source(names["f"]).tree) and len(names["f"].__code__.co_filename) > 64


def test_a_nested_return_does_not_end_the_watch_for_races():
    spent = "for _ in range(130_000):\n        pass\n    for i in prange"
    nested = "def zero():\n            return 0\n        out[zero(), 0] = weight[index[0], 0]\n        row = index[i]"
    source = edit(solution("ops.embedding"), "for i in prange", spent, "row = index[i]", nested)
    assert "race" in [finding.kind for finding in Answer("ops.embedding", "", source).check().findings]


@pytest.mark.parametrize("body", ["return sorted(xs)", "self = list(xs); self.sort(); return self"])
def test_a_task_file_can_forbid_a_built_in(tmp_path, body):
    text = "KIND, FORBIDDEN = 'python', 'sorted, sort'\ndef reference(xs): return sorted(xs)\n"
    (tmp_path / "task_order.py").write_text(text + "def inputs(rng): yield {'xs': rng.random(5).tolist()}")
    (answers := Answers()).add(f"def order(xs): {body}")
    assert [each.kind for each in result_of(own.load(tmp_path, "course.order"), answers).findings] == ["forbidden"]


@pytest.mark.slow
def test_a_block_may_use_an_arrays_methods_but_not_in_place_of_a_kernel():
    source = edit(solution("ops.block"), "seq = len(x)", "seq = len(x) + int(0 * pos.sum() * pos.mean())")
    assert kinds(Answer("ops.block", "", source).check()) == (6, [])
    by_numpy = "(gate.astype(f32) * up.astype(f32) / (1 + np.exp(-gate.astype(f32)))).astype(x.dtype)"
    decoy = f"(run(swiglu, (1, 1), gate[:1, :1].copy(), up[:1, :1].copy()), {by_numpy})[1]"
    source = edit(source, "run(swiglu, gate.shape, gate, up)", decoy)
    assert kinds(Answer("ops.block", "", source).check()) == (0, ["forbidden"])


@pytest.mark.slow
def test_a_wrong_kernel_in_a_block_is_not_called_forbidden():
    source = edit(solution("ops.rope"), "pos[i] * rates[j]", "i * rates[j]")
    assert kinds(Answer("ops.block", "", source, cell="ops.rope").check_group("f32")) == (0, ["wrong-value"])


def test_a_new_tensor_holds_nothing_of_a_freed_one_while_a_check_listens():
    ops = plain_ops(f32)
    address = ops.upload(np.float32([1, 2, 3, 4]).view(np.int64)).storage.pointer
    with ops.listening(lambda _: None):
        reused = ops.empty((4,))
    assert reused.storage.pointer == address and not np.isin(ops.download(reused), [1, 2, 3, 4]).any()


def test_a_listener_that_leaves_early_takes_no_other_with_it():
    ops, calls = plain_ops(f32), []
    group = Group([ops])
    with ops.listening(calls.append):
        group._listening.close()
        ops.empty((1,))
    assert [call.op for call in calls] == ["empty"]


def test_ops_refuse_each_others_tensors():
    t, other = plain_ops(f32).upload([[1.0]]), plain_ops(f32)
    other.upload([2.0])
    for use in (other.download, lambda t: other.add(t, t)):
        with pytest.raises(ValueError, match="another Ops"):
            use(t)
