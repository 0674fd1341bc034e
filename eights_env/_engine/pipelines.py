"""Numba's compiler, without the work that kernels do not need.

Numba optimises each function and makes its machine code, then does both again in every caller. Only kernels
are ever run, so the functions that they call stop at plain LLVM code, which each kernel links in once.
"""

import gc
import sys
from functools import cache
from typing import Any, ClassVar

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


@cache
def _announce_compiling() -> None:
    print("eights-env: compiling for this machine; later starts will be quick.", file=sys.stderr)


class KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        _announce_compiling()
        collecting = gc.isenabled()
        gc.disable()  # searching the compiler's many objects for cycles takes a tenth of the time
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """One function's LLVM code, and the libraries that it needs."""

    _shared_module: Any

    def add_llvm_module(self, module: Any) -> None:
        self._final_module.link_in(module)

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


class CalleeCompiler(Compiler):  # type: ignore[misc]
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
