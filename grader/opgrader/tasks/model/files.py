"""From files to tensors: `read_safetensors` and `load_weights`."""

import re
from base64 import b64encode
from collections.abc import Iterator

import numpy as np

from opbook import CheckpointError, DType, bf16, f16, f32
from opbook.core.draws import Rng, between, rounded
from opbook.core.dtypes import DTYPES
from opbook.core.messages import Message, verbatim
from opbook.inference.checkpoints.weights import EMBEDDING, HEAD
from opbook.runners import model_probes as probes
from opgrader.judging.script import Cause, Near, Script
from opgrader.tasks.model.scripted import scripted

PLACE = (
    "data_offsets are a start and a stop, in bytes from the start of the data, which is at 8 + N. "
    "Entries are in no particular order."
)
METADATA = "the entry __metadata__ is not a tensor, and may be absent."
WHOLE = "this file is whole. N is little-endian, and the last tensor stops exactly at the file's end."
READING: Cause = {"CheckpointError": WHOLE, "KeyError": METADATA, re.compile("buffer|reshape"): PLACE}  # NumPy's words
PAIRS = "yield a pair (name, array) for each tensor, and none for __metadata__."


def reading(rng: Rng, group: str, tensors: dict[str, tuple[tuple[int, ...], DType]], **options: bool) -> Script:
    ramps = {name: (between(rng, -40, 40), between(rng, 1, 9) / 4, *layout) for name, layout in tensors.items()}
    arrays = ", ".join(f"{name!r}: ramp{arguments}" for name, arguments in ramps.items())
    data = probes.saved({name: probes.ramp(*arguments) for name, arguments in ramps.items()}, **options).read_bytes()
    script, chosen = Script(group), "".join(f", {option}=True" for option in options)
    script.do_unseen(f"path = saved({{{arrays}}}{chosen})", f"path = saved({{}}); path.write_bytes({data!r})")
    script.do("pairs = list(read_safetensors(path))", READING)
    script.expect("sorted(name for name, _ in pairs)", sorted(tensors), PAIRS)
    script.do("arrays = dict(pairs)")
    for name, (shape, dtype) in tensors.items():
        script.expect(f"arrays[{name!r}].shape", shape, "give each array the shape in its entry.")
        script.expect(f"arrays[{name!r}].dtype.name", dtype.dtype.name, "keep the dtype that STORED_AS gives.")
        script.expect(f"arrays[{name!r}].astype(float)", probes.ramp(*ramps[name]).astype(float), PLACE)
    return script


def refusing(cause: str, *setup: str) -> Script:
    script = Script("damaged files", *setup)
    causes: Cause = {
        "omission": "put the file's name in the message.",
        re.compile("'__metadata__'"): METADATA,
        "": cause,
    }
    script.refuse("list(read_safetensors(path))", causes, CheckpointError, mentions=["tiny.safetensors"])
    return script


def damaged(rng: Rng) -> Iterator[Script]:
    whole = "saved({'a': ramp(0, 1, (4, 4), f32), 'b': ramp(0, 1, (8,), f32)})"
    yield reading(rng, "damaged files", {"a": ((4, 4), f32), "b": ((8,), f32)})
    yield reading(rng, "damaged files", {f"w{n}": ((between(rng, 1, 9),), f32) for n in rng.permutation(99)[:3]})
    in_data = "the data ends early. Compare each tensor's end with the file's size."
    in_header = "the file ends within its header. Compare 8 + N with the file's size before you read N bytes."
    for stop in (-between(rng, 1, 7) * 4, -1, -32, -96):
        yield refusing(in_data, f"path = cut({whole}, {stop})")
    for stop in (between(rng, 9, 60), 8, between(rng, 1, 7), 0):
        yield refusing(in_header, f"path = cut({whole}, {stop})")
    yield refusing(in_header, "path = saved({})", "path.write_text('<html>Not found</html>')")
    yield refusing("a dtype that is not in STORED_AS must be refused.", "path = saved({'w': np.ones((2, 2), np.int8)})")


def safetensors_scripts(rng: Rng) -> Iterator[Script]:
    three = {"a": ((between(rng, 2, 5),), f32), "b": ((2, between(rng, 2, 4)), f32), "c": ((2, 1, 3), f32)}
    yield reading(rng, "f32", {"w": ((2, 3), f32)})
    yield reading(rng, "f32", three)
    yield reading(rng, "f32", three, metadata=True)
    yield reading(rng, "f32", three, backwards=True)
    yield reading(rng, "f32", {"权重": ((), f32), "none": ((0, 3), f32), "w": ((3,), f32)})
    yield reading(rng, "f32", {})
    yield from (reading(rng, "16 bits", {"w": ((between(rng, 2, 4), 3), dtype)}) for dtype in (f16, bf16))
    yield reading(rng, "16 bits", {"a": ((3,), bf16), "b": ((2, 2), f32), "c": ((5, 1), f16), "d": ((3,), bf16)})
    yield from damaged(rng)


def loading(
    rng: Rng, group: str, stored: DType, dtype: DType, tied: bool = False, shards: int = 1, stray: str = ""
) -> Script:
    seed = between(rng, 0, 9999)
    given = {", tied=True": tied, f", shards={shards}": shards > 1, f", stray={stray!r}": stray}
    options = "".join(option for option, is_given in given.items() if is_given)
    folder = probes.small_checkpoint(seed, stored, tied, shards, stray).folder
    files = {path.name: b64encode(path.read_bytes()) for path in sorted(folder.iterdir())}
    script, start = Script(group), f"ops, checkpoint = plain_ops({dtype}), "
    script.do_unseen(f"{start}small_checkpoint({seed}, {stored}{options})", f"{start}checkpoint_of({files})")
    in_shards = "with no model.safetensors, the files are the values of the index's weight_map."
    script.do("weights = load_weights(ops, checkpoint)", {"FileNotFoundError": in_shards})
    _, arrays = probes.small_model(seed, stored, tied)
    arrays.setdefault(HEAD, arrays[EMBEDDING])
    if stray:
        only_its_own = "read only model.safetensors, or the files that the index names."
        script.expect(verbatim(f"{stray!r} in files_read"), False, only_its_own)
    if tied:
        shared = Message("the embeddings are tied, so {head} is the embedding's tensor.", head=HEAD)
        script.expect(verbatim(f"{HEAD!r} in weights"), True, shared)
    script.expect("len(weights)", len(arrays), "every tensor of every shard belongs in the dictionary, under its name.")
    script.expect("sorted(weights)", sorted(arrays), "keep each weight's name as it is in the file.")
    script.expect("sorted({type(t).__name__ for t in weights.values()})", ["Tensor"], "upload each array.")
    own_head = Message("this model has its own {head}.", head=HEAD)
    cause = "tied weights share one tensor. Do not upload it twice." if tied else own_head
    script.expect(f"weights[{HEAD!r}].storage is weights[{EMBEDDING!r}].storage", tied, cause)
    script.expect("[weights[name].shape for name in sorted(weights)]", [arrays[name].shape for name in sorted(arrays)])
    values = [rounded(arrays[name], dtype).sum(dtype=np.float64) for name in sorted(arrays)]
    cause = "pass each array to ops.upload as it is. That converts the values, whatever their dtype."
    script.expect("sums(ops, weights)", Near(values, 1e-9), cause)
    script.expect("len(files_read) - len(set(files_read))", 0, "read each file once, and not once for each weight.")
    return script


def load_scripts(rng: Rng) -> Iterator[Script]:
    yield loading(rng, "one file", bf16, bf16)
    yield loading(rng, "one file", bf16, bf16, stray="adapter_model.safetensors")
    yield from (loading(rng, "dtypes", stored, dtype) for stored in DTYPES.values() for dtype in DTYPES.values())
    yield loading(rng, "shards", bf16, bf16, shards=between(rng, 2, 4))
    yield loading(rng, "shards", bf16, bf16, shards=2, stray="model-00003-of-00003.safetensors")
    yield loading(rng, "shards", bf16, bf16, shards=3, stray="model-00001-of-00002.safetensors")
    yield from (loading(rng, "tied", bf16, bf16, tied) for tied in (True, False))


SAFETENSORS = scripted(
    id="model.safetensors",
    points=3,
    names=("read_safetensors",),
    scripts=safetensors_scripts,
    hidden_packages=("safetensors",),
)
LOAD = scripted(
    id="model.load",
    points=4,
    names=("load_weights",),
    scripts=load_scripts,
    stand_ins={"read_safetensors": "read_safetensors"},
)
