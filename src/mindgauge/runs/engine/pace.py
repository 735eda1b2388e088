"""The options that set how calls are made. They change no result, and are not stored."""

import math
from dataclasses import dataclass

from mindgauge.errors import MindgaugeError


@dataclass(frozen=True, kw_only=True)
class Pace:
    concurrency: int = 32
    max_retries: int = 6
    timeout: float = 600.0
    max_cost: float | None = None
    batch: bool = False
    dry_run: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.concurrency <= 10_000:
            raise MindgaugeError(f"--concurrency must be from 1 to 10,000, not {self.concurrency}.")
        if self.max_retries < 0:
            raise MindgaugeError(f"--max-retries must be 0 or more, not {self.max_retries}.")
        if not 0 < self.timeout < math.inf:
            raise MindgaugeError(f"--timeout must be a number of seconds above 0, not {self.timeout:g}.")
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise MindgaugeError(f"--max-cost must be an amount in USD, 0 or more, not {self.max_cost:g}.")

    def spending_options(self) -> str:
        """The options without which a resumed run would spend more than the user meant."""
        return " --batch" * self.batch + ("" if self.max_cost is None else f" --max-cost {self.max_cost:.10g}")
