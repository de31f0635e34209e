"""The training loop: steps until the budget is spent, with checks and checkpoints on the way."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

from torch import Tensor

from casi.learning.batches import Batch
from casi.learning.learner import Learner
from casi.learning.settings import Budget

Ending = Literal["finished", "interrupted", "diverged"]

_DEFAULT_BUDGET = Budget(minutes=30)
_EARLY_CHECKS = (25, 50, 100, 200)
_REPORT_SECONDS = 1.0
# Checkpoints come quickly at first, so that a short run survives a kill too.
_SAVE_SECONDS = (3.0, 60.0)
# A held-out loss this many times the first one will not come back.
_HOPELESS = 20


@dataclass
class Standing:
    """How far a run has come, and the best that it has been."""

    step: int = 0
    seconds: float = 0.0
    minutes_asked: float | None = None
    steps_asked: int | None = None
    deadline: float = 0.0
    first_scores: dict[str, float] = field(default_factory=dict)
    best_scores: dict[str, float] = field(default_factory=dict)
    best_step: int = 0
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def aim_for(self, budget: Budget | None) -> None:
        """No budget repeats the last. The same minutes finish an interrupted call; others add to the run."""
        if budget is None and (self.minutes_asked or self.steps_asked):
            return
        budget = budget or _DEFAULT_BUDGET
        if budget.minutes and not (budget.minutes == self.minutes_asked and self.seconds < self.deadline):
            self.deadline = self.seconds + 60 * budget.minutes
        self.minutes_asked, self.steps_asked = budget.minutes, budget.steps

    @property
    def done(self) -> float:
        return self.step / self.steps_asked if self.steps_asked else self.seconds / self.deadline


@dataclass(frozen=True)
class Progress:
    """`losses` are means since the last report. A check brings held-out `scores` and a `picture`."""

    step: int
    done: float
    losses: dict[str, float] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    picture: Tensor | None = None


def run_loop(
    learner: Learner,
    batches: Iterator[Batch],
    held_out: Sequence[Batch],
    standing: Standing,
    report: Callable[[Progress], None],
    save: Callable[[], None] = lambda: None,
) -> Ending:
    """Train, keeping `standing` up to date. A diverged state is never saved."""

    def check_is_sound() -> bool:
        scores, picture = learner.machine.leaders(learner.check(held_out))
        standing.first_scores = standing.first_scores or scores
        report(Progress(standing.step, standing.done, scores=scores, picture=picture))
        sound = scores["loss"] <= _HOPELESS * standing.first_scores["loss"] + 0.01
        untrained = not (standing.best_step or learner.pretrained)
        if scores["loss"] < standing.best_scores.get("loss", math.inf) or (sound and untrained):
            standing.best_scores, standing.best_step = scores, standing.step
            standing.best_weights = {k: v.cpu().clone() for k, v in learner.averaged.state_dict().items()}
        return sound

    if not standing.first_scores:
        check_is_sound()
    started = time.monotonic() - standing.seconds
    reported = saved = standing.seconds
    recent: list[dict[str, Tensor]] = []
    with _deferred_interrupts() as interrupt:
        while standing.done < 1:
            recent.append(learner.step(batches, standing.step, standing.done))
            standing.step += 1
            standing.seconds, interrupted, broken = learner.machine.greatest(
                time.monotonic() - started, interrupt.is_set(), not recent[-1]["loss"].isfinite()
            )
            last = interrupted or standing.done >= 1
            if last or standing.seconds - reported >= _REPORT_SECONDS:
                means = {name: float(sum(each[name] for each in recent)) / len(recent) for name in recent[0]}
                report(Progress(standing.step, standing.done, losses=means))
                reported, recent = standing.seconds, []
            due = standing.step in _EARLY_CHECKS or standing.step % learner.settings.check_every == 0
            if broken or ((last or due) and not check_is_sound()):
                return "diverged"
            if last or standing.seconds - saved >= min(max(saved / 4, _SAVE_SECONDS[0]), _SAVE_SECONDS[1]):
                save()
                saved = standing.seconds
            if interrupted:
                return "interrupted"
    return "finished"


@contextmanager
def _deferred_interrupts() -> Iterator[threading.Event]:
    """Turn Ctrl+C and SIGTERM into a flag, so that the step ends whole and is saved."""
    asked = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before: dict[Any, Any] = {number: signal.signal(number, lambda *_: asked.set()) for number in numbers}
    try:
        yield asked
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
