"""A judge as the user chose it, and as a run records it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from mindgauge.judging.chat import ChatJudge
from mindgauge.judging.entailment import EntailmentJudge
from mindgauge.judging.judge import Judge
from mindgauge.models.names import is_embedded
from mindgauge.models.types import ModelSpec
from mindgauge.records import digest


@dataclass(frozen=True, kw_only=True)
class JudgeSpec:
    spec: ModelSpec
    mode: Literal["each", "together"] = "each"
    prompts: Mapping[str, str] = field(default_factory=dict)
    """The templates in use: `each` and `together` for criteria, `rating` for references."""
    prompt_file: str | None = None
    """The name of the user's own template, if there is one."""

    @property
    def embedded(self) -> bool:
        return is_embedded(self.spec.name)

    def identity(self) -> dict[str, Any]:
        """Two judges are the same if these are. Addresses, keys and prices may differ."""
        return {
            "judge": self.spec.name,
            "judge settings": dict(self.spec.params),
            "judge mode": self.mode,
            "judge prompt": digest(json.dumps(dict(self.prompts), sort_keys=True))[:12],
        }

    def judge(self, *, batched: bool = False, answered_before: bool = False) -> Judge:
        """When a reply has been judged before, each criterion that is still ungraded gets a call of its own."""
        if self.embedded:
            return EntailmentJudge()
        # A batch gives no say over timing, so a cache write there might never be read.
        return ChatJudge(self.prompts, together=self.mode == "together" and not answered_before, caches=not batched)
