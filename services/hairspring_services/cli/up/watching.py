"""The files that `up` was given, and whether they have changed."""

from contextlib import suppress
from pathlib import Path

from hairspring_core.definitions import document
from hairspring_core.definitions.sources import Sources
from hairspring_services.cli.files import files_in, read_sources
from hairspring_services.cli.programs import is_program, read_program


class Watched:
    def __init__(self, paths: list[Path]) -> None:
        self.paths, self.programs = paths, [str(path) for path in paths if is_program(path)]
        self._modules: set[Path] = set()
        self._stamps: dict[Path, tuple[int, int]] = {}
        self.has_new_code = False

    def _look(self) -> dict[Path, tuple[int, int]]:
        stamps, files = {}, []
        with suppress(OSError):
            files = files_in(self.paths)
        for file in (*files, *self._modules):
            with suppress(OSError):  # an editor may be replacing it
                stamps[file] = (status := file.stat()).st_mtime_ns, status.st_size
        return stamps

    def has_changed(self) -> bool:
        stamps = self._look()
        self.has_new_code |= any(stamps.get(file) != self._stamps.get(file) for file in self._modules)
        return stamps != self._stamps

    def read(self) -> Sources:
        """Raises UserError. Each change is read once, whether or not it is sound."""
        before = self._look()
        programs = [read_program(name) for name in self.programs]
        self._modules |= {Path(file) for program in programs for file in program.files}
        self._stamps = self._look() | before
        sources = read_sources(self.paths, programs)
        if problems := document.check_entries(sources.document).problems:
            raise sources.locate(problems)
        return sources
