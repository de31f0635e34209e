"""One step of training (CASI, Algorithm 1), and all the state that steps change."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from casi.learning.batches import Batch
from casi.learning.losses.adversarial import Adversary
from casi.learning.losses.perceptual import PerceptualLoss
from casi.learning.losses.pixel import composite, pixel_loss, real
from casi.learning.machines import Machine
from casi.learning.networks import needs_of
from casi.learning.networks.paper import PaperGenerator
from casi.learning.optimisers import Optimiser, adam
from casi.learning.settings import Settings


class Learner:
    """`averaged` is the generator's running average: the network that is scored and exported.

    The starting weights compete for best only if they are `pretrained`.
    """

    def __init__(
        self, generator: nn.Module, settings: Settings, machine: Machine, pretrained: bool = False
    ) -> None:
        self.settings, self.machine, self.pretrained = settings, machine, pretrained
        self.generator = self._placed(generator).train()
        self.averaged = copy.deepcopy(generator).eval().requires_grad_(False)
        self.optimiser = Optimiser(generator, settings)
        self._saved: dict[str, Any] = {
            "generator": self.generator,
            "averaged": self.averaged,
            "optimiser": self.optimiser,
        }
        if settings.perceptual_weight:
            self.perceptual = PerceptualLoss(settings.feature_weights)
            self._placed(self.perceptual)
        if settings.adversarial_weight:
            self.adversary = Adversary(settings, centre_only=needs_of(generator).centre_square is not None)
            weights: list[Tensor] = list(self._placed(self.adversary).parameters())
            self.adversary_optimiser = adam(weights, settings.discriminator_rate, settings)
            self._saved |= {"adversary": self.adversary, "adversary_optimiser": self.adversary_optimiser}

    def _placed(self, network: nn.Module) -> nn.Module:
        return network.to(self.machine.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def set_mean_colour(self, colour: Sequence[float]) -> None:
        for network in (self.generator, self.averaged):
            if isinstance(network, PaperGenerator):
                network.mean_colour.copy_(torch.tensor(colour).view(1, 3, 1, 1))

    @property
    def batches_per_step(self) -> int:
        return self.settings.discriminator_steps if self.settings.adversarial_weight else 1

    def step(self, batches: Iterator[Batch], step: int, done: float) -> dict[str, Tensor]:
        """Train the discriminator on each of this step's batches, then the generator on the last."""
        settings, terms = self.settings, {}
        for remaining in reversed(range(self.batches_per_step)):
            batch = next(batches)
            with self.machine.autocast(), torch.set_grad_enabled(remaining == 0):
                output = self.generator(batch.image, batch.hole).float()
            if settings.adversarial_weight:
                terms["discriminator"] = self._train_discriminator(output, batch)

        with self.machine.autocast():
            terms |= self._reconstruction(output, batch)
            loss = terms["reconstruction"]
            if settings.adversarial_weight:
                terms["adversarial"] = self.adversary.generator_loss(composite(output, batch, settings.ring))
                loss = loss + settings.adversarial_weight * terms["adversarial"]
        self._backward(loss, self.generator)
        self.optimiser.step(step, done)
        self._follow_generator(step)
        return {name: term.detach() for name, term in (terms | {"loss": loss}).items()}

    def _reconstruction(self, output: Tensor, batch: Batch) -> dict[str, Tensor]:
        """Eq. 1 but for its adversarial term, which has no fixed scale."""
        settings = self.settings
        terms = {"pixel": pixel_loss(output, batch, settings)}
        total = settings.pixel_weight * terms["pixel"]
        if settings.perceptual_weight:
            terms["perceptual"] = self.perceptual(composite(output, batch, settings.ring), real(batch))
            total = total + settings.perceptual_weight * terms["perceptual"]
        return terms | {"reconstruction": total}

    def _train_discriminator(self, output: Tensor, batch: Batch) -> Tensor:
        with self.machine.autocast():
            fake = composite(output, batch, self.settings.ring)
            loss = self.adversary.discriminator_loss(fake, real(batch))
        self._backward(loss, self.adversary)
        self.adversary_optimiser.step()
        self.adversary.zero_grad()
        return loss

    def _backward(self, loss: Tensor, network: nn.Module) -> None:
        weights = [each for each in network.parameters() if each.requires_grad]
        loss.backward(inputs=weights)
        with torch.no_grad():
            self.machine.average([*(each.grad for each in weights), *network.buffers()])

    @torch.no_grad()
    def _follow_generator(self, step: int) -> None:
        keep = min(self.settings.average, step / (step + 9))
        for old, new in zip(
            self.averaged.state_dict().values(), self.generator.state_dict().values(), strict=True
        ):
            if old.is_floating_point():
                old.lerp_(new, 1 - keep)

    @torch.no_grad()
    def check(self, batches: Sequence[Batch]) -> tuple[dict[str, float], Tensor]:
        """Score the averaged generator. Also return a picture: rows of holes, fills and truths."""
        losses, l1, psnr = [], [], []
        rows: list[Tensor] = []
        for batch in (each.to(self.machine.device) for each in batches):
            output = self.averaged(batch.image, batch.hole).float()
            with self.machine.autocast():
                terms = self._reconstruction(output, batch)
            losses.append(terms["reconstruction"] if terms["reconstruction"] else terms["pixel"])
            filled, truth = composite(output, batch).clamp(0, 1), real(batch)
            error, count = filled - truth, 3 * (batch.hole * batch.known).sum((1, 2, 3)).clamp(min=1)
            l1.append(100 * error.abs().sum((1, 2, 3)) / count)
            psnr.append(-10 * (error.square().sum((1, 2, 3)) / count).clamp(min=1e-10).log10())
            rows = rows or [
                torch.cat(list(part[:8]), 2) for part in (truth * (1 - batch.hole), filled, truth)
            ]
        scores = {"loss": torch.stack(losses), "l1": torch.cat(l1), "psnr": torch.cat(psnr)}
        return {name: values.mean().item() for name, values in scores.items()}, torch.cat(rows, 1).cpu()

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._saved.items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._saved.items():
            part.load_state_dict(state[name])
