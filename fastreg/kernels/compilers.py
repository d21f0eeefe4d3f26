"""numba's compiler, with the work left out that fastreg's kernels do not need.

numba would optimise each helper and make machine code of it, and then do both again in every caller, at every
level. That is a third of all compile time, for code that never runs. Here a helper is optimised only as part of the
kernel that calls it.
"""

import gc
from typing import Any

from llvmlite import binding as llvm
from numba.core import codegen, compiler


class KernelCompiler(compiler.Compiler):
    """For numba's `pipeline_class`."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        # Nearly all that the compiler allocates stays in use, so the collector's sweeps would only cost time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class HelperCompiler(compiler.Compiler):
    """The same, for a function that only compiled code calls."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


# These override private steps. If numba renames those, it just compiles in its own way again.


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """The passes over the whole module repeat all that those over single functions do."""
        module.data_layout = self._codegen._data_layout


class _LinkedOnly(_Library):
    def _optimize_final_module(self) -> None:
        """Callers link in a copy of the module. In the module itself, LLVM is told to make no machine code."""
        self._shared_module = self._final_module.clone()
        for own, shared in zip(self._final_module.functions, self._shared_module.functions, strict=True):
            if not own.is_declaration:
                if own.linkage == llvm.Linkage.external:
                    shared.linkage = (
                        "linkonce_odr"  # as numba has it, so that a caller may drop it once merged
                    )
                own.linkage = "available_externally"
