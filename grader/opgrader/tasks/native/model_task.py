"""A port's last task: the model of `3-inference`, unchanged, on that stage's answers."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from opbook import DType, Fault
from opbook.core import watchdog
from opbook.core.dtypes import DTYPES, bf16, f16, f32
from opbook.inference.checkpoints.config import parse_config
from opbook.inference.checkpoints.weights import EMBEDDING, HEAD
from opbook.inference.ops import Ops, Port
from opbook.native.cell import Cells
from opbook.native.compile import Target, build_all
from opbook.native.session import Session
from opbook.runners.outcomes import Outcome, as_fault
from opgrader.judging.compare import Reference, compare
from opgrader.judging.numbers import Rng, between
from opgrader.judging.results import Finding
from opgrader.judging.spec import Case
from opgrader.tasks.model import small
from opgrader.tasks.model.chat import greedy
from opgrader.tasks.model.model_task import draw_model, size_of
from opgrader.tasks.native.cell_task import CellTask

NEW_TOKENS = 4


def write(ops: Ops, inputs: Any) -> dict[str, Any]:
    """The greedy tokens, and the logits that each came from."""
    from opgrader.student.stack.answers import INFERENCE, solutions

    lesson, logits = solutions(INFERENCE), []

    base: Any = lesson["Model"]

    class Watched(base):
        def forward(self, tokens: list[int], cache: Any) -> Any:
            logits.append(ops.download(result := super().forward(tokens, cache)))
            return result

    weights = {name: ops.upload(array) for name, array in inputs["weights"].items()}
    weights.setdefault(HEAD, weights[EMBEDDING])
    model = Watched(ops, parse_config(inputs["settings"]), weights)
    return {"tokens": list(lesson["generate"](model, list(inputs["prompt"]), NEW_TOKENS)), "logits": logits}


@dataclass(frozen=True, kw_only=True, eq=False)
class PortedModelTask(CellTask):
    parts: tuple[CellTask, ...]
    earlier: str  # what to say when it goes wrong

    @abstractmethod
    def port(self, cells: Cells, target: Target, seconds: float) -> tuple[Port, Session]:
        """`seconds` limits each call."""

    @abstractmethod
    def ops_for_a_real_model(self, runtime: Mapping[str, Any], cells: Cells, dtype: DType, device: str) -> Ops: ...

    def cases(self, rng: Rng) -> Iterator[Case]:
        kinds: list[tuple[Any, DType]] = [(small.qwen2, f32), (small.wide_heads, f16), (small.llama, bf16)]
        for kind, dtype in kinds:
            model, exact = draw_model(rng, kind(rng, num_hidden_layers=2), dtype)
            prompt = rng.integers(exact.config.vocab, size=between(rng, 4, 6)).tolist()
            label = f"{dtype}   {small.describe(model['settings'])}, prompt={prompt}"
            yield Case("the model", label, model | {"prompt": prompt}, exact, size_of(dtype, 0))

    def compile(self, cells: Cells, device: str) -> None:
        build_all([(task.answer_in(cells), task.functions, Target(device)) for task in self.parts])

    def run_on(self, device: str, cells: Cells, inputs: list[Any]) -> Iterator[Outcome]:
        from opgrader.student.stack.answers import RUNTIME, solutions

        for one in inputs:
            port, session = self.port(cells, Target(device), watchdog.LOOP_SECONDS)
            try:
                outcome = Outcome(write(Ops(solutions(RUNTIME), port, DTYPES[one["dtype"]]), one))
            except (Fault, ValueError, MemoryError) as error:
                outcome = Outcome(faults=(as_fault(error),))
            finally:
                session.close()
            yield outcome
            if outcome.faults:
                return

    def judge(self, case: Case, observed: Any) -> Iterator[Finding]:
        prompt, tokens = case.inputs["prompt"], observed["tokens"]
        if len(tokens) != NEW_TOKENS or not all(0 <= token < case.expected.config.vocab for token in tokens):
            yield Finding(
                "wrong-value", f"the model writes {tokens}, which are not all token ids", causes=(self.earlier,)
            )
            return
        # The reference follows the answer's own text, so a near-tie cannot fail.
        right = case.expected.on_text(prompt + tokens)[None, "lm_head"]
        for step, (token, logits) in enumerate(zip(tokens, observed["logits"], strict=True)):
            row = Reference(right.values[len(prompt) - 1 + step], right.allowed[len(prompt) - 1 + step])
            wrong = [finding.message for finding in compare("logits", logits, row)]
            if wrong or token != logits.argmax():
                problem = wrong[0] if wrong else f"argmax gives {token}, expected {logits.argmax()}"
                yield Finding("wrong-value", f"for new token {step}, {problem}", causes=(self.earlier,))
                return

    def unpack(self, case: Case) -> tuple[Any, Any]:
        return list(case.inputs["prompt"]), greedy(case.expected, case.inputs["prompt"], NEW_TOKENS)

    def how_to_try(self, case: Case) -> str:
        return ""
