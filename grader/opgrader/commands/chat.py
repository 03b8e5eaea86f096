"""Running a real model."""

from pathlib import Path
from typing import Annotated

import typer

from opbook import Sampling
from opbook.core.dtypes import DTYPES
from opbook.devices import all_devices
from opgrader import terminal
from opgrader.catalog import choose_device, find_device, model_on
from opgrader.commands import Json
from opgrader.errors import UsageError, unknown

app = typer.Typer()

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@app.command()
def chat(
    model: Annotated[
        str, typer.Option(metavar="ID_OR_DIR", help="A Hub id or a folder.", show_default="SmolLM2")
    ] = SMALL_MODEL,
    prompt: Annotated[str | None, typer.Option(help="Answer this and stop.", show_default="a conversation")] = None,
    max_new_tokens: Annotated[int, typer.Option(min=0, help="The longest reply.")] = 512,
    temperature: Annotated[float, typer.Option(help="0 always takes the likeliest token.")] = 0.0,
    top_k: Annotated[int, typer.Option(help="Draw from this many tokens. 0 is all.")] = 0,
    top_p: Annotated[float, typer.Option(help="Draw from the likeliest tokens that add up to this.")] = 1.0,
    seed: Annotated[int | None, typer.Option(help="Repeats the draws.")] = None,
    dtype: Annotated[str | None, typer.Option(metavar="f32|f16|bf16", show_default="the checkpoint's")] = None,
    context: Annotated[int, typer.Option(min=1, help="The most tokens to hold, if the model allows them.")] = 4096,
    device: Annotated[str, typer.Option(help="See `opbook devices`.")] = "auto",
    workbook: Annotated[Path | None, typer.Option(metavar="DIR", help="Run your answers, not the solutions.")] = None,
    as_json: Json = False,
) -> None:
    """Talk to a Llama or Qwen2 model that runs on the lessons' own kernels. --json needs --prompt."""
    device = (
        "cpu" if find_device(device) in ("auto", "cpu") else choose_device(model_on(find_device(device))[1], device)
    )
    if dtype is not None and (dtype := dtype.strip().lower()) not in DTYPES:
        raise unknown("dtype", dtype, DTYPES)
    if as_json and prompt is None:
        raise UsageError("--json prints one reply, so it needs --prompt.")
    try:
        sampling = Sampling(temperature, top_k, top_p, seed)
    except ValueError as error:
        raise UsageError(f"Cannot sample: {error}.") from None
    if not temperature and sampling != Sampling():
        terminal.warn("--top-k, --top-p and --seed do nothing unless --temperature is above 0.")

    from opgrader.student.chat import Chat, Options

    if all_devices()[device].simulated:
        terminal.warn(f"{device} is simulated, so it is slow, and its speed says nothing about real hardware.")
    talk = Chat(Options(model, DTYPES[dtype] if dtype else None, context, max_new_tokens, sampling, workbook, device))
    if prompt is None:
        talk.converse()
    else:
        talk.answer(prompt, as_json)
