"""What a stage holds while it trains: its network, optimiser, opponents and progress, and its best weights so far."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, process_time

import numpy as np
import torch
from torch import Tensor

from eights_agents import arena
from eights_agents._module_agent import as_global_generator
from eights_agents._policy import Tensors, Weights
from eights_env._agent import described
from eights_env._support import InputError, keyed_rng
from eights_train._agents import Agents, Code
from eights_train._checkpoint import Checkpoint, Progress
from eights_train._distributed import ProcessGroup
from eights_train._job import Job, Options, decode, encode
from eights_train._losses import LOSSES, Minibatch
from eights_train._models import BuiltInModel, Model, UserModel
from eights_train._optimizer import Optimizer
from eights_train._pool import OpponentPool, Results

_JUDGED_TABLES = 4  # the likeliest of the mix


class Learner:
    """The same in each process of a group, but for `rng`. A seed therefore repeats for a given number of them."""

    def __init__(self, job: Job, options: Options, group: ProcessGroup) -> None:
        stage, saved = job.stage, job.saved.groups if job.saved else {}
        self.job, self.stage, self.group, self._options = job, stage, group, options
        self.progress = job.saved.progress if job.saved else Progress(stage.model_dump(mode="json"))
        self._agents = Agents(options.network, options.allow_pickle, job.renamed, job.earlier)
        self._best = saved.get("best")
        # Keyed by name, so that a stage's result does not depend on which others ran before it.
        self._check_seed = int(keyed_rng(job.seed, stage.name, 0).integers(2**62, 2**63 - 2**16)) + group.rank
        self.rng = keyed_rng(job.seed, stage.name, 1, self.progress.steps).spawn(group.size)[group.rank]
        self._generator = torch.Generator().manual_seed(int(self.rng.integers(2**63)))

        self.model = self._new_model(saved.get("network") or job.start)
        first = decode(group.broadcast(encode({"network": self.model.tensors()}, None)))[0]["network"]
        self.model.load_tensors(first)
        self.magnet = None
        if stage.magnet_every:
            self.magnet = self._new_model(saved.get("magnet") or first)
            self.magnet.module.requires_grad_(False)
        self.optimizer = Optimizer(self.model.module, group, stage.optimizer == "muon", stage.weight_decay)
        if "optimizer" in saved:  # a checkpoint of version 1 has no state that this one can use
            self.optimizer.load_tensors(saved["optimizer"])
        self.loss_name = options.loss.short_name if options.loss else stage.loss

        self.pool = OpponentPool(stage, job.config, self._agents, first, self.rng)
        if job.saved:
            past = [saved[f"past{index}"] for index in range(len(self.pool.state()[0]))]
            self.pool.restore(past, self.progress.standings)

    def close(self) -> None:
        self.pool.close()

    def _new_model(self, tensors: Tensors | None) -> Model:
        config, code, seed = self.job.config, self._options.network, int(self.rng.integers(2**63))
        model: Model
        if code:
            model = UserModel(code, config, seed, self._options.device)
        else:
            widths = config.network.widths_of(tensors) if tensors else self.stage.widths
            model = BuiltInModel(widths, config, seed, self._options.device)
        if tensors:
            model.load_tensors(tensors)
        return model

    def loss(self, batch: Minibatch) -> Tensor:
        code = self._options.loss
        return _checked_loss(code, batch, self._generator) if code else LOSSES[self.stage.loss](batch)

    @contextmanager
    def naming_faults(self) -> Iterator[None]:
        """Turn a gradient that is not finite, or that a user's code keeps from being taken, into one line."""
        own, loss = self._options.network, f"the loss {self.loss_name}"
        network = f"the network {own.name}" if own else "the network"
        try:
            yield
        except FloatingPointError:
            raise InputError(f"{loss} gave {network} a gradient that is NaN or infinite") from None
        except RuntimeError as error:
            if not (own or self._options.loss):
                raise
            cause = described(error.with_traceback(None))  # which would hold no line of the user's
            raise InputError(f"cannot take the gradient of {loss} for {network}: {cause}") from None

    def scheduled(self, first_and_last: tuple[float, float]) -> float:
        first, last = first_and_last
        return first + (last - first) * self.progress.fraction

    def end_round(self, steps: int, results: Results) -> dict[str, float]:
        """Take in this process's steps and finished matches, do whatever is now due, and return measurements."""
        stage, progress, before = self.stage, self.progress, self.progress.steps
        totals = self.group.total([steps, results.hands, results.stalled, *results.by_opponent.ravel()])
        progress.steps += int(totals[0])
        self.pool.record(totals[3:].reshape(results.by_opponent.shape))
        if progress.steps // stage.snapshot_every > before // stage.snapshot_every:
            self.pool.add_snapshot(self.model.tensors())
        if self.magnet and (every := stage.magnet_every) and progress.steps // every > before // every:
            self.magnet.load_tensors(self.model.tensors())

        self._read_clock()
        checked = self._check() if int(progress.fraction * stage.checks) > progress.checks else {}
        rates = {f"league/{name}": rate for name, rate in self.pool.win_rates().items()}
        return checked | rates | {"games/stalled": float(totals[2] / max(totals[1], 1))}

    def start_clock(self) -> None:
        self.group.total([0])  # waits for the others
        self._last_reading = monotonic(), process_time()

    def _read_clock(self) -> None:
        """Add the group's time since the last reading, and work out how much of the stage is done."""
        job, progress, now = self.job, self.progress, (monotonic(), process_time())
        wall, cpu = self.group.total(np.subtract(now, self._last_reading)).tolist()
        self._last_reading = now
        progress.cpu_seconds += cpu
        progress.seconds += cpu if job.cpu_time else wall / self.group.size
        done = progress.seconds / job.seconds if job.seconds else progress.steps / self.stage.steps
        progress.fraction = min(done, 1)

    def _check(self) -> dict[str, float]:
        """Play each judge in the arena, on deals kept for this, and keep the weights whose worst result is best."""
        self.progress.checks = int(self.progress.fraction * self.stage.checks)
        tensors, mix = self.model.tensors(), self.stage.table_mix()
        tables = sorted(mix, key=lambda rules: -mix[rules])[:_JUDGED_TABLES]
        games = max(self.stage.check_games // len(tables) // self.group.size, 1)
        rates = {}
        for judge in self.stage.judges:
            results = []
            for rules in tables:
                bot = self._agents.playing(self.stage.weights(tensors, self.job.config), self.stage.name)
                seats = [bot, *(self._agents.find(judge) for _ in range(rules.players - 1))]
                results.append(arena.run(seats, rules, games=games, seed=self._check_seed).agents[0].win_rate)
            rates[f"arena/{judge}"] = float(self.group.total(results).mean() / self.group.size)
        if self.progress.best_score is None or min(rates.values()) >= self.progress.best_score:
            self.progress.best_score, self._best = min(rates.values()), tensors
        self._read_clock()
        return rates

    def result(self) -> Weights:
        """Return the best weights checked, or the latest if there has been no check."""
        tensors, made = self._best or self.model.tensors(), self.progress
        notes = {"steps": made.steps, "cpu_seconds": made.cpu_seconds, "log_checksum": made.log_checksum}
        notes["score"] = made.best_score if self._best else min(self.pool.win_rates().values(), default=0)
        return self.stage.weights(tensors, self.job.config, stage=made.stage, seed=self.job.seed, **notes)

    def checkpoint(self) -> Checkpoint:
        past, self.progress.standings = self.pool.state()
        groups = {
            "network": self.model.tensors(),
            "optimizer": self.optimizer.tensors(),
            "magnet": self.magnet and self.magnet.tensors(),
            "best": self._best,
            **{f"past{index}": tensors for index, tensors in enumerate(past)},
        }
        return Checkpoint(self.progress, {name: tensors for name, tensors in groups.items() if tensors})


def _checked_loss(code: Code, batch: Minibatch, generator: torch.Generator) -> Tensor:
    try:
        with as_global_generator(generator):
            loss = code.call(batch)
    except (Exception, SystemExit) as error:
        raise InputError(f"the loss {code.name} failed: {described(error)}") from error
    if not isinstance(loss, Tensor) or loss.numel() != 1:
        found = f"shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else type(loss).__name__
        raise InputError(f"the loss {code.name} must return a tensor of one number, not {found}")
    if not loss.isfinite():
        raise InputError(f"the loss {code.name} returned {float(loss.detach())}, and must be finite, not NaN")
    if not loss.requires_grad:
        raise InputError(f"the loss {code.name} does not depend on the network's logits or values")
    return loss.reshape(())
