"""Comparisons between revisions of one repository, with one suite."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from fastreg.bench.gate.checkout import Side, SuiteFiles, check_out, refuse_unfetched
from fastreg.bench.gate.compare import Comparison, Rules
from fastreg.bench.gate.environments import Environments, some
from fastreg.bench.gate.subject import Subject


@dataclass
class Session:
    repository: Path
    store: Path  # for the copies and their environments
    scratch: Path
    subject: Subject
    suite_files: SuiteFiles | None  # None where the suite is not the repository's
    environments: Environments
    progress: Callable[[str], None]
    prepared: dict[tuple[str | None, str], Side] = field(default_factory=dict)

    def side(self, revision: str | None, role: str) -> Side:
        if (revision, role) not in self.prepared:
            side = check_out(self.repository, revision, role, self.store, self.suite_files)
            if self.environments.build:
                self.progress(f"Installing {side.label}")
            self.prepared[revision, role] = self.environments.equip(side, role)
        return self.prepared[revision, role]

    def compare(self, base: str, head: str | None, rules: Rules) -> Comparison:
        """A `head` of None is the working tree."""
        start = time.monotonic()
        sides = self.side(base, "base"), self.side(head, "head")
        refuse_unfetched(*sides)
        comparison = Comparison(sides, self.subject, rules, self.progress)
        comparison.build_seconds = time.monotonic() - start
        if self.suite_files and (
            edited := list(filter(self.suite_files.owns, sides[1].changes_from(sides[0])))
        ):
            comparison.notes.append(
                f"The suite changed ({some(edited)}). Both sides ran that of {self.suite_files.origin.label}, "
                "so code in those files is not judged."
            )
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as scratch:
            comparison.run(Path(scratch))
        return comparison
