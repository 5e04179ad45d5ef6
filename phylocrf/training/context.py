"""What stays the same throughout one training run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from phylocrf.config import Settings
from phylocrf.genome.genetic_code import GeneticCode
from phylocrf.parallel import Progress, Result, Task, in_order
from phylocrf.phylogeny.informants import InformantTree


@dataclass(frozen=True)
class TrainingContext:
    settings: Settings
    relatives: InformantTree | None
    tracks: Mapping[str, str]
    """The kind of each track of evidence."""
    self_trained: bool = False
    """Whether the genes to learn from are the model's own predictions."""
    threads: int = 1
    progress: Progress | None = None

    @cached_property
    def code(self) -> GeneticCode:
        return self.settings.code

    def each(self, stage: str, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
        """Work on the threads, with progress."""
        for _, result in zip(self.counted(stage, tasks), in_order(work, tasks, self.threads), strict=True):
            yield result

    def counted(self, stage: str, tasks: Sequence[Task]) -> Iterator[Task]:
        """The tasks, with progress."""
        for done in range(len(tasks) + 1):
            if self.progress:
                self.progress(stage, done, len(tasks))
            yield from tasks[done : done + 1]
