"""A run that is ready to start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mindgauge.models.types import ModelSpec
from mindgauge.records import Reply, ReplyKey
from mindgauge.runs.store.manifest import Manifest
from mindgauge.runs.store.reading import StoredRun
from mindgauge.runs.store.rows import Role
from mindgauge.tasks.types import Task


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    tasks: Sequence[Task]
    calls_model: bool = True
    given: Mapping[ReplyKey, Reply] = field(default_factory=dict)
    """Replies that exist already."""
    parent: StoredRun | None = None
    """The run that is regraded. Its replies are copied, and with `--only-ungraded` its verdicts too."""
    baseline: StoredRun | None = None
    """With `--until-decided`, the run that it is gated against."""

    @property
    def specs(self) -> dict[Role, ModelSpec]:
        """The models that may be called, by role."""
        specs: dict[Role, ModelSpec] = (
            {"model": self.manifest.model, **self.manifest.user_specs} if self.calls_model else {}
        )
        if self.manifest.judges:
            specs["judge"] = self.manifest.judges[-1].spec
        return specs
