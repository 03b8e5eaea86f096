"""The allow-list of Triton's answers: its language, a launcher's plain Python, and a `torch` that does not compute."""

import ast
import builtins
import textwrap
from contextlib import nullcontext
from types import FunctionType, GenericAlias, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import triton
import triton.language as tl
from triton.compiler.code_generator import CodeGenerator
from triton.language.extra import cuda
from triton.language.semantic import TritonSemantic
from triton.runtime.jit import DependenciesFinder
from triton.tools.tensor_descriptor import TensorDescriptor

from opbook.core.errors import Fault
from opbook.core.messages import Message
from opbook.devices.triton import driver, torch_stand_in
from opbook.devices.triton.compiler import A100
from opbook.devices.triton.device_tensors import Tensor
from opbook.runners.allowed import FRAMES, PLAIN_PYTHON, SAFE_BUILT_INS, SUBSTITUTES, public, substitute, words
from opbook.runners.rules import AllowList, is_reserved

# What public kernels read of Triton's objects. All else that those have is hidden.
_SHOWN = words("""
    T dtype shape type numel value values element_ty scalar name primitive_bitwidth int_bitwidth itemsize kwargs
    num_warps num_stages num_ctas maxnreg pre_hook all_kwargs best_config configs keys warmup block_shape strides
    metadata asm n_regs n_spills start end step base base_type index count debug version cache kernel run arg_names
    _init_handles
""")
# The compiler hands its own objects to any method that it takes for one of the language's.
_INSIDES = words("""
    handle to_ir builder context gscope lscope module data lang module_map codegen_fns name_lookup jit_fn cur_node
    dereference_name
""")
_HINTS = words("Any Callable Dict Iterable List Literal Optional Sequence Tuple Type Union")
_VISIT, _FIND = CodeGenerator.visit, DependenciesFinder.visit_Name


class _Hint:
    """For one of `typing`, whose own objects can run text."""

    __class_getitem__: Any = classmethod(GenericAlias)


def _part(module: ModuleType, **more: Any) -> ModuleType:
    """Its own functions, types and constants, and none of the modules that it imports."""
    members = {name: getattr(module, name) for name in getattr(module, "__all__", ()) or public(module)}
    own = {
        name: each
        for name, each in members.items()
        if not isinstance(each, ModuleType) and str(getattr(each, "__module__", "triton")).startswith("triton")
    }
    # Not under its own name, for which the compiler would take the real one.
    return substitute(module.__name__, **own | more)


def _jit(function: Any = None, **options: Any) -> Any:
    """The compiler reads the text again, from the first line that begins with `def`, which could be in a string."""
    if function is None:
        return lambda function: _jit(function, **options)
    if type(function) is not FunctionType or not _is_the_answers(function.__globals__):
        raise TypeError(Message("triton.jit takes a plain function of your own"))
    kernel = triton.jit(function, **options)
    definition = ast.parse(textwrap.dedent("".join(kernel.raw_src))).body[0]
    if len(kernel.src.splitlines()) != len(kernel.raw_src) - definition.lineno + 1:
        raise Fault("forbidden", "a kernel's decorators must not hold the text of another function")
    return kernel


def _getattr(owner: Any, name: Any, *default: Any) -> Any:
    if type(name) is not str or TRITON.hides(name):
        raise AttributeError(Message("{name} is not allowed here", name=name))
    return getattr(owner, name, *default)


def _is_the_answers(names: dict[str, Any]) -> bool:
    """Whether these globals are an answer's. A picture is drawn in the notebook's process, beside other kernels."""
    return isinstance(built_ins := names.get("__builtins__"), dict) and built_ins is not vars(builtins)


def _visit(generator: Any, node: Any) -> Any:
    """The compiler would run any object that looks like a tree, and finds its own modules by a name."""
    if not (node is None or isinstance(node, ast.AST)):
        raise TypeError(Message("the compiler was given something other than a kernel's text"))
    result = _VISIT(generator, node)
    if isinstance(result, ModuleType) and result.__name__.startswith("triton") and _is_the_answers(generator.gscope):
        raise NameError(Message("{name} is not allowed here", name=result.__name__))
    return result


def _find(finder: Any, node: ast.Name) -> Any:
    """As with the real `tl`, a name that it lacks is an error only where it is compiled."""
    found = _FIND(finder, node)
    return None if found is _OWN["triton"].language else found


def _prepare(_: object = ()) -> None:
    CodeGenerator.visit, DependenciesFinder.visit_Name = _visit, _find
    CodeGenerator.builtin_namespace["getattr"] = _getattr


def _triton() -> ModuleType:
    libdevice = _part(cuda.libdevice)
    extra = substitute("extra", libdevice=libdevice, cuda=_part(cuda, libdevice=libdevice))
    queries = words("cuda_capability_geq current_target is_cuda is_hip")
    target_info = substitute("target_info", **{name: getattr(tl.target_info, name) for name in queries})
    language = _part(tl, extra=extra, math=_part(tl.math), target_info=target_info, get_int_dtype=tl.core.get_int_dtype)
    vars(language).update(core=language, random=language, standard=language)
    active = substitute("driver", **vars(driver.DRIVER))
    errors = substitute("errors", OutOfResources=triton.OutOfResources)
    names = "CompilationError Config OutOfResources autotune cdiv heuristics next_power_of_2 set_allocator"
    return substitute(
        "triton",
        **{name: getattr(triton, name) for name in [*names.split(), "constexpr_function"]},
        jit=_jit,
        language=language,
        runtime=substitute("runtime", driver=substitute("driver", active=active), errors=errors, jit=_jit),
        tools=substitute("tools", tensor_descriptor=substitute("tensor_descriptor", TensorDescriptor=TensorDescriptor)),
    )


def _hidden() -> frozenset[str]:
    kernel = vars(tl)["sigmoid"]
    tuned = triton.autotune([triton.Config({})], [])(kernel)
    runtimes = kernel, tuned, triton.heuristics({})(kernel), triton.cdiv, driver.Launchable, triton.CompilationError
    compilers = CodeGenerator, TritonSemantic
    everything = *runtimes, *compilers, *vars(tl).values(), tl.constexpr(0), tl.float32, Tensor, A100
    private = {name for each in everything for name in dir(each) if name.startswith("_") and not is_reserved(name)}
    private |= words("_storage _view _name _kernel _is_first _src _repr _do_bench")
    return (
        FRAMES | public(*runtimes, CodeGenerator) | private | _INSIDES | words("format format_map node nargs")
    ) - _SHOWN


def _logger(*_: Any) -> SimpleNamespace:
    """As by default, it is silent below warnings."""
    shown = SUBSTITUTES["logging"]
    return SimpleNamespace(debug=lambda *_: None, info=lambda *_: None, warning=shown.warning, error=shown.error)


_OWN = {
    "triton": _triton(),
    "torch": torch_stand_in.new_module(),
    "contextlib": substitute("contextlib", nullcontext=nullcontext),
    "logging": substitute("logging", **vars(_logger()), getLogger=_logger),
    "typing": substitute("typing", **dict.fromkeys(_HINTS, _Hint), NamedTuple=NamedTuple, TYPE_CHECKING=False),
}
TRITON = AllowList(
    PLAIN_PYTHON | {name: public(module) for name, module in _OWN.items()},
    SAFE_BUILT_INS | {"getattr": _getattr},
    _hidden(),
    SUBSTITUTES | _OWN,
    reads_annotations=True,
    prepare=_prepare,
)
