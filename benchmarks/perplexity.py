"""What quantising costs: the perplexity of each weight format, and how far its chances are from those in f32."""

import argparse
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

from opbook import Chunk, Tokenizer, bf16, f32, open_checkpoint
from opgrader.commands.chat import SMALL_MODEL
from opgrader.student.stack.serving import BLOCK_SIZE, paged_model

WINDOW = 512  # its second half is scored, so that every token has some context
FORMATS = {"f32": (f32, None), "bf16": (bf16, None), "q8": (bf16, 8), "q4": (bf16, 4)}


def log_chances(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=SMALL_MODEL)
    parser.add_argument("--text", type=Path, help="by default, the language reference that comes with Python")
    parser.add_argument("--windows", type=int, default=16)
    options = parser.parse_args()
    checkpoint = open_checkpoint(options.model, extended=True)
    text = options.text.read_text(encoding="utf-8-sig") if options.text else "\n".join(topics.values())
    tokens = Tokenizer(checkpoint).encode(text)
    if len(tokens) <= WINDOW * options.windows:
        parser.error(f"the text has only {len(tokens)} tokens. Ask for fewer --windows")
    models = {name: paged_model(checkpoint, *form, WINDOW, None) for name, form in FORMATS.items()}
    figures: dict[str, list[tuple[float, ...]]] = {name: [] for name in models}
    for start in np.linspace(0, len(tokens) - WINDOW - 1, options.windows, dtype=int):
        chunk = Chunk(tokens[start : start + WINDOW], 0, list(range(WINDOW // BLOCK_SIZE)), WINDOW // 2)
        following, exact = tokens[start + WINDOW // 2 + 1 : start + WINDOW + 1], None
        for name, model in models.items():
            logs = log_chances(model.forward([chunk]))
            exact = logs if exact is None else exact
            surprise, divergence = -logs[range(len(logs)), following], (np.exp(exact) * (exact - logs)).sum(1)
            figures[name].append((surprise.mean(), divergence.mean(), (logs.argmax(1) == exact.argmax(1)).mean()))
    print(f"{options.model}, on {options.windows * WINDOW // 2} tokens")
    print("| Weights | Perplexity | KL divergence from f32 | Same likeliest token |")
    for name, each in figures.items():
        surprise, divergence, same = np.mean(each, 0)
        print(f"| {name} | {np.exp(surprise):.2f} | {divergence:.4f} | {same:.1%} |")


if __name__ == "__main__":
    main()
