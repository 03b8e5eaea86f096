from opbook.runners.rules import Rules

MODEL_RULES = Rules(
    modules=("safetensors", "opbook.inference.checkpoints.weights", "opbook.ops.plain", "opbook.inference.memory"),
    names=("_span", "_blocks", "elements"),
    reason="the work is yours to do, and tensors are reached only through ops",
)
