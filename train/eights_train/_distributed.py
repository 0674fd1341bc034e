"""The processes of a run as a `torch.distributed` group. They exchange tensors and bytes, and never a pickle."""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

dist: Any = torch.distributed  # its names are not declared to type checkers

# A process may wait for as long as the slowest bot takes. One that dies is noticed at once, by its closed socket.
_TIMEOUT = timedelta(days=30)
_JOINING = timedelta(minutes=15)


class PeerError(ChildProcessError):
    """Another process of the run has gone."""


class ProcessGroup:
    """All members must make the same calls in the same order. Rank 0 is the leader, who alone writes files.

    It is not PyTorch's default group, which belongs to the caller.
    """

    def __init__(self, store: Any = None, rank: int = 0, size: int = 1, loopback: bool = True) -> None:
        self.rank, self.size, self._store, self._loopback = rank, size, store, loopback
        self._gloo: Any = None
        if size == 1:
            return
        gloo = dist.ProcessGroupGloo
        if loopback:  # left alone, it listens on the address of the host's name
            # The public way is a variable for the whole process, whose value differs by system.
            options, device = gloo._Options(), gloo.create_device(hostname="127.0.0.1")  # noqa: SLF001
            options._devices, options._timeout = [device], _JOINING  # noqa: SLF001
            self._gloo = _with_peers(lambda: gloo(store, rank, size, options))
        else:
            self._gloo = _with_peers(lambda: gloo(store, rank, size, _JOINING))

    @classmethod
    def on_this_machine(cls, file: str, rank: int, size: int) -> "ProcessGroup":
        """Meet through a file, and listen on loopback alone."""
        return cls(dist.FileStore(file, -1), rank, size)

    @classmethod
    def from_torchrun(cls) -> "ProcessGroup":
        """Meet as the variables that `torchrun` sets say."""
        store, rank, size = _with_peers(lambda: next(dist.rendezvous("env://", timeout=_JOINING)))
        # torchrun's store outlives a restart, and a script may train more than once.
        attempt = f"eights/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}"
        run = store.add(f"{attempt}/runs/{rank}", 1)
        one_machine = os.environ.get("LOCAL_WORLD_SIZE") == str(size)
        return cls(dist.PrefixStore(f"{attempt}/{run}", store), rank, size, one_machine)

    def subgroup(self, size: int, name: str) -> "ProcessGroup":
        """Return the group of the first `size` members. Only they call this, with a name that is new."""
        if size == self.size:
            return self
        return ProcessGroup(dist.PrefixStore(name, self._store), self.rank, size, self._loopback)

    def sum(self, tensor: Tensor) -> Tensor:
        """Return the sum of every member's tensor, which may be overwritten. All get the same bits."""
        if self._gloo is None:
            return tensor
        on_cpu, options = tensor.cpu(), dist.AllreduceOptions()
        options.timeout = _TIMEOUT
        _with_peers(lambda: self._gloo.allreduce([on_cpu], options).wait())
        return on_cpu.to(tensor.device)

    def total(self, numbers: ArrayLike) -> NDArray[np.float64]:
        """Return the sum of every member's array."""
        return self.sum(torch.from_numpy(np.array(numbers, np.float64))).numpy()

    def broadcast(self, data: bytes = b"") -> bytes:
        """Return the leader's `data`."""
        if self._gloo is None:
            return data
        shared = np.zeros(int(self.total([0 if self.rank else len(data)])[0]), np.uint8)
        if not self.rank:
            shared[:] = np.frombuffer(data, np.uint8)
        return self.sum(torch.from_numpy(shared)).numpy().tobytes() if len(shared) else b""


def _with_peers(call: Callable[[], Any]) -> Any:
    try:
        return call()
    except RuntimeError as error:
        raise PeerError("another process of this run has stopped, or cannot be reached") from error
