"""Decode and prefill beside transformers, the memory limit and, where it is installed, llama.cpp."""

import argparse
import collections
import contextlib
import math
import multiprocessing
import statistics
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from typing import Any

import numba
from peers import Engine, LlamaCpp, Opbook, Transformers
from rich.console import Console
from rich.table import Table

from opbook import Checkpoint, DType, Tokenizer, open_checkpoint
from opbook.core.dtypes import DTYPES
from opbook.inference.checkpoints.weights import EMBEDDING, weight_shapes
from opbook.inference.roofline import reader
from opgrader.notebooks.lessons import INFERENCE, solutions

PROMPT, STEPS = 128, 32
_engine: Any = None  # one to a process, so that their thread pools do not meet


def start(kind: type[Engine], checkpoint: Checkpoint, dtype: DType, threads: int) -> None:
    global _engine
    _engine = kind(checkpoint, DTYPES[dtype.name], threads)


def run(prompt: list[int]) -> tuple[float, float, list[int]]:
    """Tokens a second in prefill and in decode, and the tokens."""
    _engine.restart()
    began = time.perf_counter()
    tokens = [_engine.feed(prompt)]
    prefilled = time.perf_counter()
    for _ in range(STEPS):
        tokens.append(_engine.feed(tokens[-1:]))
    return len(prompt) / (prefilled - began), STEPS / (time.perf_counter() - prefilled), tokens


def step_by_context(prompt: list[int], rounds: int) -> dict[int, tuple[float, float]]:
    """Median seconds for one of our decode steps, and for its attention, at the prompt's length and at ten times it."""
    _engine.restart()
    _engine.feed(prompt * 10)
    samples, launches = collections.defaultdict(list), _engine.model.plan.launches
    attention = [0.0]

    def timed(function: Any) -> Any:
        def call(*arguments: Any) -> None:
            began = time.perf_counter()
            function(*arguments)
            attention[0] += time.perf_counter() - began

        return call

    launches[:] = [
        (op, timed(function) if op == "self_attention" else function, rest) for op, function, rest in launches
    ]
    for _ in range(rounds * STEPS):
        for length in (len(prompt), 10 * len(prompt)):
            _engine.cache.length, attention[0], began = length, 0.0, time.perf_counter()
            _engine.feed(prompt[:1])
            samples[length].append((time.perf_counter() - began, attention[0]))
    return {length: tuple(map(statistics.median, zip(*pairs, strict=True))) for length, pairs in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=solutions(INFERENCE)["MODEL"])
    parser.add_argument("--dtype", choices=DTYPES, default="bf16")
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    checkpoint, dtype, threads = open_checkpoint(options.model), DTYPES[options.dtype], numba.get_num_threads()
    story = "A runtime finds memory for arrays, moves them to the chip, and picks the kernel for each operator. "
    prompt = Tokenizer(checkpoint).encode(story * PROMPT)[:PROMPT]
    # A step reads one row of the embedding table, and all of every other weight.
    shapes = [shape for name, shape in weight_shapes(checkpoint.config) if name != EMBEDDING]
    nbytes = sum(map(math.prod, shapes)) * dtype.itemsize
    read = reader(nbytes)

    kinds: dict[str, type[Engine]] = {"opbook": Opbook, "transformers": Transformers}
    if find_spec("llama_cpp") and find_spec("gguf"):
        kinds["llama.cpp"] = LlamaCpp
    runs, limits = collections.defaultdict(list), []
    with contextlib.ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        pools = {
            name: stack.enter_context(ProcessPoolExecutor(1, spawn, start, (kind, checkpoint, dtype, threads)))
            for name, kind in kinds.items()
        }
        # They take turns, so that a slow spell of the machine falls on all alike. The first round warms up.
        for _ in range(options.rounds + 1):
            for name, pool in pools.items():
                time.sleep(0.3)  # for the last one's threads to stop spinning
                runs[name].append(pool.submit(run, prompt).result())
            time.sleep(0.3)
            limits.append(STEPS / timeit.timeit(read, number=STEPS))
        time.sleep(0.3)
        by_context = pools["opbook"].submit(step_by_context, prompt, options.rounds).result()

    prefill, decode = ({name: statistics.median(r[at] for r in runs[name][1:]) for name in runs} for at in (0, 1))
    table = Table("", "Decode", "ours / theirs", f"Prefill of {PROMPT}", "ours / theirs", "Same tokens", box=None)
    for name in runs:
        same = sum(ours == theirs for ours, theirs in zip(runs["opbook"][0][2], runs[name][0][2], strict=True))
        figures = decode[name], decode["opbook"] / decode[name], prefill[name], prefill["opbook"] / prefill[name]
        table.add_row(name, *map(format, figures, (".1f", ".2f", ".0f", ".2f")), f"{same} of {STEPS + 1}")
    limit = statistics.median(limits[1:])
    table.add_row(f"a plain read of {nbytes / 1e6:.0f} MB", f"{limit:.1f}", f"{decode['opbook'] / limit:.2f}")
    print(f"{options.model} in {dtype} on {threads} threads. Tokens a second, the median of {options.rounds} rounds.")
    Console(width=120).print(table)
    if "llama.cpp" not in kinds:
        print("For llama.cpp's figures, install llama-cpp-python and gguf.")
    for length, (step, attention) in by_context.items():
        parts = f"{attention * 1e3:.2f} in attention and {(step - attention) * 1e3:.2f} in the rest"
        print(f"At a context of {length}, a token takes {step * 1e3:.2f} ms: {parts}.")


if __name__ == "__main__":
    main()
