"""Numba's compiler, without the work that kernels do not need.

Numba optimises each function and makes its machine code, then does both again in every caller. Only kernels
are ever run, so the functions that they call stop at plain LLVM code, which each kernel links in once.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from eights_env._engine.notices import announce_compiling

# Numba's passes for what kernels do without: `with`, closures, array expressions, `isinstance` and the like.
_IDLE_PASSES = {
    "AnnotateTypes",
    "DeadBranchPrune",
    "DumpParforDiagnostics",
    "FindLiterallyCalls",
    "InlineClosureLikes",
    "InlineInlinables",
    "LiteralPropagationSubPipelinePass",
    "LiteralUnroll",
    "MakeFunctionToJitFunction",
    "NopythonRewrites",
    "RewriteDynamicRaises",
    "RewriteSemanticConstants",
    "WithLifting",
}


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Searching the compiler's many objects for cycles takes a tenth of the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()  # all are old now, so the next small collections pass them by
        if collecting:
            gc.enable()


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def add_llvm_module(self, module: Any) -> None:
        """Without Numba's round of optimising each function alone: the whole is optimised later."""
        self._final_module.link_in(module)


class _Typing:
    """Numba's typing context, but it works out the type of each call once. Most are such as `int64 + int64`."""

    _calls: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        key = function, tuple(arguments), tuple(dict(keywords).items())
        if key not in self._calls:
            self._calls[key] = self._context.resolve_function_type(function, arguments, keywords)
        return self._calls[key]


class _Compiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, *others: Any) -> None:
        super().__init__(_Typing(typing), *others)

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0].__name__ not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]


class KernelCompiler(_Compiler):
    def compile_extra(self, function: Any) -> Any:
        announce_compiling()
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with _without_collecting():
            return super().compile_extra(function)


class _CalleeLibrary(_Library):
    """One function's LLVM code, and the libraries that it needs."""

    _shared_module: Any

    def finalize(self) -> None:
        self._finalized = True

    def _needed(self) -> dict[Any, None]:
        """In a fixed order, without repeats."""
        needed: dict[Any, None] = {}
        for library in dict.fromkeys(self._linking_libraries):
            needed |= {library: None} | (library._needed() if isinstance(library, _CalleeLibrary) else {})
        return needed

    def _get_module_for_linking(self) -> Any:
        if self._shared_module is None:
            whole = self._final_module.clone()
            for library in self._needed():
                ours = isinstance(library, _CalleeLibrary)
                whole.link_in(library._final_module if ours else library._get_module_for_linking(), True)
            for function in whole.functions:
                if not function.is_declaration and function.linkage.name == "external":
                    function.linkage = "linkonce_odr"  # may arrive twice, and is dropped once inlined
            self._shared_module = whole
        return self._shared_module


def _placeholder(*_: Any) -> Any:
    """Numba files a result under its entry point, which must be a built-in function of its own."""
    return [].copy


class CalleeCompiler(_Compiler):
    # Numba asks twice for a function that is called both by a kernel and by another function.
    _results: ClassVar[dict[Any, Any]] = {}

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        key = function, tuple(state.args), state.flags.get_mangle_string()
        if key not in self._results:
            state.library = _CalleeLibrary(state.targetctx.codegen(), function.__qualname__)
            state.targetctx = state.targetctx.subtarget(get_executable=_placeholder)
            self._results[key] = super().compile_extra(function)
        return self._results[key]._replace(metadata={})  # each asker notes its own timings there
