"""Where training runs: the device, its fast number format, and the other processes under `torchrun`."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from casi.measures.device import best_device

T = TypeVar("T")


@dataclass(frozen=True)
class Machine:
    device: torch.device
    rank: int = 0
    processes: int = 1

    def __str__(self) -> str:
        processes = f", {self.processes} processes" if self.processes > 1 else ""
        return f"{self.device.type} ({'bfloat16' if self.bfloat16 else 'float32'}{processes})"

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @cached_property
    def bfloat16(self) -> bool:
        """Only where the hardware has it: emulated, it is slower than float32."""
        if self.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return self.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    def autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def average(self, tensors: Iterable[Tensor | None]) -> None:
        """Replace each floating-point tensor by its mean over the processes."""
        if self.processes == 1:
            return
        floats = [each for each in tensors if each is not None and each.is_floating_point()]
        if floats:
            joined = torch.cat([each.flatten() for each in floats])
            dist.all_reduce(joined)
            for each, total in zip(floats, joined.split([each.numel() for each in floats]), strict=True):
                each.copy_(total.view(each.shape) / self.processes)

    def greatest(self, *values: float) -> list[float]:
        """Each value's maximum over the processes, so that all take the same decision."""
        if self.processes == 1:
            return list(values)
        joined = torch.tensor(values, dtype=torch.float64, device=self.device)
        dist.all_reduce(joined, dist.ReduceOp.MAX)
        return joined.tolist()

    def leaders(self, value: T) -> T:
        """The first process's `value`."""
        shared = [value]
        if self.processes > 1:
            dist.broadcast_object_list(shared)
        return shared[0]


@contextmanager
def join_machine() -> Iterator[Machine]:
    """This process's place: alone on the best device, or one of those that `torchrun` started."""
    device, processes = best_device(), int(os.environ.get("WORLD_SIZE", "1"))
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", "0")))
        torch.cuda.set_device(device)
        torch.backends.cudnn.benchmark = True
    if processes == 1:
        yield Machine(device)
        return
    # Optimisers load this late. It would then keep the group's threads alive, and they can abort the exit.
    import_module("torch._dynamo")
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield Machine(device if device.type == "cuda" else torch.device("cpu"), dist.get_rank(), processes)
    finally:
        dist.destroy_process_group()
