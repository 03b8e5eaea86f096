"""One file of a cell, on its way through the host's compiler."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from opbook.native import audit, inner_names
from opbook.native.build import Compiler
from opbook.native.cell import MAIN_FILE, Cell
from opbook.native.diagnostics import GLUE_FILE
from opbook.native.hidden_loads import Unseen, unseen_in
from opbook.native.preprocessed import Preprocessed
from opbook.native.probes import checking_callees, checking_loads, counting_multiplications

HIDES_LOADS = "hides-loads"  # a file that is left in the folder of a unit whose loads cannot all be seen
_EDITS_ASSEMBLY = sys.platform == "linux" and platform.machine() == "x86_64"


@dataclass(frozen=True)
class Header:
    """The header that every cell gets, and the flags that it is precompiled with."""

    name: str
    flags: tuple[str, ...]
    precompiled: Path | None  # No cell waits for this to be made: `prebuilt` does that

    @property
    def folders(self) -> tuple[Path, ...]:
        """The folders of all the headers that a cell can include."""
        return tuple(Path(folder) for flag, folder in pairwise(self.flags) if flag == "-I")

    def options(self, compiler: Compiler, folder: Path) -> list[str]:
        """The compiler's options that bring it into a build in `folder`."""
        options = [*self.flags, "-include", self.name]
        if self.precompiled and compiler.is_clang:
            return ["-include-pch", str(self.precompiled), *options]
        # g++ looks for this name, and passes over a file that does not suit its flags.
        if self.precompiled and not (link := folder / f"{self.name}.gch").is_symlink():
            link.symlink_to(self.precompiled)
        return options


@dataclass(frozen=True)
class Unit:
    """Its text is MAIN_FILE in its own folder, beside the cell's headers."""

    cell: Cell
    number: int
    folder: Path
    device: str
    compiler: Compiler
    header: Header
    plain_header: Header  # for a pass that makes no code to run: with nothing inlined, optimised or checked
    flags: tuple[str, ...]  # the cell's own
    is_answer: bool
    is_metered: bool
    of_macros: str  # as in Language

    def to_object(self) -> Path:
        """Compiles a unit whose text is plain C++ already."""
        if self.is_answer:
            return self.compiled(self.preprocessed(), "cell.o")
        self._run("-c", "-x", "c++", MAIN_FILE, "-o", "cell.o")
        return self.folder / "cell.o"

    def preprocessed(self, *defines: str) -> Preprocessed:
        """Runs the preprocessor, and audits an answer's names and macros."""
        keeping_header = [] if self.compiler.is_clang else ["-fpch-preprocess"]
        arguments = [*keeping_header, *defines, "-E", "-x", "c++", MAIN_FILE]
        text = Preprocessed.parse(self.cell, self._run(*arguments))
        if self.is_answer:
            inner_names.check_namespaces(text, self.of_macros)
            if inner_names.may_change_headers(self.cell, self.header.folders):
                glue = (self.folder / MAIN_FILE).read_text(encoding="utf-8").rpartition(f'"{GLUE_FILE}"')[2]
                inner_names.check_macros(self.cell, self._run("-dD", *arguments), glue, self.header.folders)
        return text

    def compiled(self, text: Preprocessed, name: str) -> Path:
        """Compiles the text to an object or to assembly, by the name's suffix. An answer is audited first."""
        whole, source = text.prelude + text.body, Path(name).with_suffix(".ii").name
        if self.is_answer:
            audit.check_text(self.cell, whole)
        # clang++ would have to read the prelude all over again.
        (self.folder / source).write_text(text.as_source() if self.compiler.is_clang else whole, encoding="utf-8")
        dump = [f"-fdump-tree-optimized-lineno-uid={name}.tree"] if self.is_answer else []
        is_edited = self.is_answer and _EDITS_ASSEMBLY
        first = (self.folder / name).with_suffix(".s") if is_edited else self.folder / name
        stage = "-S" if first.suffix == ".s" else "-c"
        arguments = [stage, *(["-x", "c++"] if self.compiler.is_clang else dump), source, "-o", first.name]
        self._run(*arguments)
        if (unseen := self._unseen(name)).copies:
            # Each struct is then copied by its constructor, which has hooks. It is not the default, because a
            # function that returns a named object then runs that object's destructor once more.
            self._run("-fno-elide-constructors", *arguments)
            unseen = self._unseen(name)
        if unseen.loads:
            (self.folder / HIDES_LOADS).touch()
        if self.is_answer and (names := inner_names.in_doubt(text, self.header.folders)):
            plain = self.plain_assembly(inner_names.with_nothing_inlined(text), f"{name}.calls", ["-w"])
            inner_names.check_calls(self.cell, names, *plain)
        if is_edited:
            assembly = checking_callees(checking_loads(first.read_text(encoding="utf-8")))
            first.write_text(counting_multiplications(assembly) if self.is_metered else assembly, encoding="utf-8")
        if first.name != name:
            self.compiler.run(self.folder, "-c", first.name, "-o", name)
        return self.folder / name

    def plain_assembly(self, body: str, name: str, flags: Sequence[str]) -> tuple[str, Path]:
        """Unoptimised assembly of preprocessed text with no prelude, and the folder that its file names start from."""
        (folder := self.folder / name).mkdir(exist_ok=True)
        (folder / "plain.cpp").write_text(body, encoding="utf-8")
        options = [*self.plain_header.options(self.compiler, folder), *self.flags, *flags]
        return self.compiler.run(folder, *options, "-O0", "-g1", "-S", "plain.cpp", "-o", "-"), folder.resolve()

    def _unseen(self, name: str) -> Unseen:
        """The accesses that no hook sees, from the dump that g++ writes of an answer. With no dump, none."""
        dump = self.folder / f"{name}.tree"
        return unseen_in(dump.read_text("utf-8", "replace") if dump.exists() else "")

    def _run(self, *arguments: str) -> str:
        return self.compiler.run(self.folder, *self.header.options(self.compiler, self.folder), *self.flags, *arguments)
