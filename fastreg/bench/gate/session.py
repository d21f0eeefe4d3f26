"""Comparisons between revisions of one repository, with one suite."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from fastreg.bench.gate.checkout import Side, SuiteFiles, check_out, refuse_unfetched
from fastreg.bench.gate.compare import Comparison, Rules
from fastreg.bench.gate.environments import Environments
from fastreg.bench.gate.subject import Subject
from fastreg.bench.text import first_few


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

    def _suite_changes(self, base: Side, head: Side) -> list[str]:
        suite = self.suite_files
        if not suite or not (edited := list(filter(suite.owns, head.changes_from(base)))):
            return []
        return [
            f"The suite changed ({first_few(edited)}). Both sides ran that of {suite.origin.label}, "
            "so code in those files is not judged."
        ]

    def compare(self, base: str, head: str | None, rules: Rules) -> Comparison:
        """A `head` of None is the working tree."""
        start = time.monotonic()
        sides = self.side(base, "base"), self.side(head, "head")
        refuse_unfetched(*sides)
        comparison = Comparison(sides, self.subject, rules, self.progress)
        comparison.build_seconds = time.monotonic() - start
        comparison.notes += self._suite_changes(*sides)
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as scratch:
            comparison.run(Path(scratch))
        return comparison
