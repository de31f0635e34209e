"""Training on a folder of pictures: start or resume a run, and write its model."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from torch import nn

from casi.errors import TrainingError
from casi.learning.batches import Batches, Folder
from casi.learning.export import save_model
from casi.learning.learner import Learner
from casi.learning.loop import Progress, Standing, run_loop
from casi.learning.machines import join_machine
from casi.learning.origins import Request, resume, settings_of, start
from casi.learning.photos import describe, find_pictures, pack, split
from casi.learning.runs import RunFolder
from casi.learning.settings import Budget
from casi.models.card import CARD_KEY, Card

_LEAST_HELD_OUT_SAMPLES = 48


@dataclass(frozen=True)
class Trained:
    """`before` and `after` are held-out scores: `loss`, and over the hole `l1` (percent) and `psnr`."""

    model: Path
    steps: int
    best_step: int
    before: dict[str, float]
    after: dict[str, float]


def train(
    photos: Path | str,
    run: Path | str,
    *,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    start_from: Path | str | None = None,
    generator: nn.Module | None = None,
    on_progress: Callable[[Progress], None] = lambda progress: None,
    on_message: Callable[[str], None] = lambda message: None,
) -> Trained:
    """Train on the pictures under `photos`, resuming if `run` holds a run, and write `run`/model.onnx.

    `settings` changes the preset's. `start_from` is a model file to fine-tune. `generator` is a module of
    your own, which maps an image (N x 3 x H x W in [0, 1]) and its hole (N x 1 x H x W) to an image.
    Ctrl+C saves the run and its model, and is then raised again.
    """
    budget = None if minutes is None and steps is None else Budget(minutes, steps)
    request = Request(preset, settings or {}, Path(start_from) if start_from else None, generator)
    paths, folder = find_pictures(Path(photos), Path(run), on_message), RunFolder(Path(run))
    with join_machine() as machine, ExitStack() as held:
        folder.path.mkdir(parents=True, exist_ok=True)
        if machine.leads:
            held.enter_context(folder.claimed())
        else:
            on_progress, on_message = lambda progress: None, lambda message: None
        saved = machine.leaders(folder.load() if machine.leads else None)
        if saved:
            card = Card.from_metadata(saved, str(run))
            network = resume(request, card)
        else:
            network, card = start(request)
        chosen = settings_of(card)
        learner = Learner(network, chosen, machine, pretrained=card.fine_tuned)

        scratch = folder.path / f".pictures-{machine.rank}"
        held.callback(scratch.unlink, missing_ok=True)
        pictures, read = pack(paths, scratch, 2 * max(chosen.sizes), on_message)
        held.callback(pictures.close)
        if not read:
            raise TrainingError(f"There is no readable picture in {photos}.")
        card = card.having_seen(describe(Path(photos), read))
        training, held_out = split([path.relative_to(photos).as_posix() for path in read])

        standing = Standing(**saved["standing"]) if saved else Standing()
        if not saved and not card.fine_tuned:
            learner.set_mean_colour(pictures.mean_colour(training))
        learner.load_state_dict(saved["learner"] if saved else machine.leaders(learner.state_dict()))
        standing.aim_for(budget)
        on_message(
            f"{f'Resuming at step {standing.step}' if saved else 'Starting'} on {machine}, "
            f"with {len(training)} pictures and {len(held_out)} held out."
        )

        def report(progress: Progress) -> None:
            folder.log(progress)
            on_progress(progress)

        def save() -> None:
            if machine.leads:
                folder.save(
                    {CARD_KEY: card.to_json(), "standing": vars(standing), "learner": learner.state_dict()}
                )

        if machine.leads:
            folder.begin(chosen, standing.step)
        save()
        batches = Batches(Folder(pictures), training, chosen, card.needs.channels, machine.rank)
        stream = held.enter_context(
            closing(batches.stream(standing.step * learner.batches_per_step, machine.device))
        )
        checks = replace(batches, indices=held_out).fixed(_LEAST_HELD_OUT_SAMPLES)
        ending = run_loop(learner, stream, checks, standing, report, save)
        if machine.leads:
            export_best(learner, standing, card, folder.model)

    if ending == "diverged":
        raise TrainingError(
            f"The run diverged at step {standing.step}. {folder.model} holds its last good weights, "
            f"from step {standing.best_step}. Start a run from that model, with a lower rate."
        )
    if ending == "interrupted":
        on_message(f"Saved at step {standing.step}. The same command resumes the run.")
        raise KeyboardInterrupt
    return Trained(
        folder.model, standing.step, standing.best_step, standing.first_scores, standing.best_scores
    )


def export_best(learner: Learner, standing: Standing, card: Card, path: Path) -> None:
    learner.averaged.load_state_dict(standing.best_weights)
    scores = {f"held_out_{name}": value for name, value in standing.best_scores.items()}
    # A model file gets shared, so it names no folder of this machine.
    source = learner.settings.feature_weights
    settings = card.settings | {"feature_weights": Path(source).name if Path(source).is_file() else source}
    card = replace(card, steps=card.steps + standing.best_step, scores=scores, settings=settings)
    save_model(learner.averaged, card, path)
