"""Decode and prefill in each weight format, beside llama.cpp where that is installed, and the memory's limit."""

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
from peers import TEXTS, Engine, LlamaCpp, Opbook, Transformers

from opbook import Checkpoint, Tokenizer, open_checkpoint
from opbook.core.dtypes import DTYPES
from opbook.inference.checkpoints.weights import EMBEDDING, weight_shapes
from opbook.inference.roofline import reader
from opgrader.commands.chat import SMALL_MODEL

PROMPT, SHORT_PROMPT, STEPS = 128, 16, 32
# The dtype, the bits if it is quantised, and the bytes of a weight.
FORMATS = {"bf16": ("bf16", None, 2), "q8": ("bf16", 8, 34 / 32), "q4": ("bf16", 4, 18 / 32), "f32": ("f32", None, 4)}
_engine: Any = None  # one to a process, so that their thread pools do not meet


def start(kind: type[Engine], checkpoint: Checkpoint, name: str, threads: int) -> None:
    global _engine
    dtype, bits, _ = FORMATS[name]
    _engine = kind(checkpoint, DTYPES[dtype], bits, threads)


def write(prompts: list[list[int]]) -> tuple[float, float, list[int]]:
    """Tokens a second in prefill and in decode, and the first text's tokens."""
    _engine.restart()
    began = time.perf_counter()
    steps = [_engine.feed(prompts)]
    prefilled = time.perf_counter()
    for _ in range(STEPS):
        steps.append(_engine.feed([[token] for token in steps[-1]]))
    decode = len(prompts) * STEPS / (time.perf_counter() - prefilled)
    return sum(map(len, prompts)) / (prefilled - began), decode, [step[0] for step in steps]


def one_round(prompt: list[int]) -> tuple[float, float, float, list[int]]:
    prefill, decode, tokens = write([prompt])
    return decode, prefill, write([prompt[first:][:SHORT_PROMPT] for first in range(TEXTS)])[1], tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMALL_MODEL)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=["bf16", "q8", "q4"])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--transformers", action="store_true", help="time it too, where weights are not quantised")
    options = parser.parse_args()
    checkpoint, threads = open_checkpoint(options.model), numba.get_num_threads()
    story = "A runtime finds memory for arrays, moves them to the chip, and picks the kernel for each operator. "
    prompt = Tokenizer(checkpoint).encode(story * PROMPT)[:PROMPT]
    # A step reads one row of the embedding table, and all of every other weight.
    weights = sum(math.prod(shape) for name, shape in weight_shapes(checkpoint.config) if name != EMBEDDING)
    read = reader(2 * weights)

    kinds: dict[str, type[Engine]] = {"opbook": Opbook} | ({"llama.cpp": LlamaCpp} if find_spec("llama_cpp") else {})
    engines = {(name, engine): kind for name in options.formats for engine, kind in kinds.items()}
    if options.transformers:
        engines |= {(name, "transformers"): Transformers for name in options.formats if not FORMATS[name][1]}
    runs, bandwidths = collections.defaultdict(list), []
    with contextlib.ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        pools = {
            key: stack.enter_context(ProcessPoolExecutor(1, spawn, start, (kind, checkpoint, key[0], threads)))
            for key, kind in engines.items()
        }
        # They take turns, so that a slow spell of the machine falls on all alike. The first round warms up.
        for _ in range(options.rounds + 1):
            for key, pool in pools.items():
                time.sleep(0.2)  # for the last one's threads to stop spinning
                runs[key].append(pool.submit(one_round, prompt).result())
            time.sleep(0.2)
            bandwidths.append(2 * weights * STEPS / timeit.timeit(read, number=STEPS))

    medians = {key: [statistics.median(run[at] for run in runs[key][1:]) for at in range(3)] for key in runs}
    print(f"{options.model} on {threads} threads. Tokens a second, the median of {options.rounds} rounds.")
    print(f"| Weights | Engine | Decode | Prefill of {PROMPT} | Decode, {TEXTS} requests | Same tokens as ours |")
    for (name, engine), figures in medians.items():
        ratios = [f" (ours: {a / b:.2f}x)" for a, b in zip(medians[name, "opbook"], figures, strict=True)]
        cells = [
            f"{figure:.0f}{'' if engine == 'opbook' else ratio}" for figure, ratio in zip(figures, ratios, strict=True)
        ]
        same = sum(a == b for a, b in zip(runs[name, "opbook"][0][3], runs[name, engine][0][3], strict=True))
        print(f"| {name} | {engine} | {' | '.join(cells)} | {same} of {STEPS + 1} |")
    bandwidth = statistics.median(bandwidths[1:])
    limits = ", ".join(f"{bandwidth / weights / FORMATS[name][2]:.0f} in {name}" for name in options.formats)
    print(f"A plain read runs at {bandwidth / 1e9:.1f} GB/s, which would decode {limits}.")
    if "llama.cpp" not in kinds:
        print("For llama.cpp's figures, install llama-cpp-python, built from source for this processor.")


if __name__ == "__main__":
    main()
