import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import torch
from training_helpers import TINY, first_layer, tiny, trained

from eights_env import InputError
from eights_train._checkpoint import load_checkpoint
from eights_train._distributed import ProcessGroup
from eights_train._optimizer import Optimizer

SHARED = {"games": 512, "rollout": 4096}
# Well behaved in the process that the test started, and not in its worker.
BOT = """
import os, pathlib, time
class Bot:
    def act_batch(self, seen, masks):
        if os.getppid() != {parent}:
            print("chatter")
            {fault}
        return masks.argmax(axis=1)
    def act(self, view):
        return view.legal_actions[0]
"""


def workers_of(pid):
    return [child for child in psutil.Process(pid).children() if "serve" in " ".join(child.cmdline())]


@pytest.mark.parametrize("apart", [False, True])
def test_a_group_stays_alike_takes_the_right_steps_and_listens_on_loopback_alone(tmp_path, apart):
    given = torch.randn(30, 3, 16, 20, generator=torch.Generator().manual_seed(0))

    def stepped(group, gradients):
        layer = torch.nn.Linear(20, 16, bias=False)
        torch.nn.init.zeros_(layer.weight)
        optimizer = Optimizer(layer, group, muon=True)
        for gradient in gradients:
            optimizer.step((layer.weight * gradient).sum(), 0.01, apart)
        return layer.weight.detach().numpy()

    def listening():
        return {
            each.laddr for each in psutil.Process().net_connections() if each.status == psutil.CONN_LISTEN
        }

    before = listening()
    with ThreadPoolExecutor(3) as pool:
        groups = list(
            pool.map(lambda rank: ProcessGroup.on_this_machine(str(tmp_path / "group"), rank, 3), range(3))
        )
        weights = np.array(list(pool.map(lambda group: stepped(group, given[:, group.rank]), groups)))
    assert {address.ip for address in listening() - before} == {"127.0.0.1"}
    assert (weights == weights[0]).all()
    alone = given.unbind(dim=1) if apart else [given.mean(dim=1)]
    np.testing.assert_allclose(weights[0], sum(stepped(ProcessGroup(), each) for each in alone), atol=1e-4)


def test_a_seed_repeats_on_two_cores_and_each_counts(tmp_path):
    league = {"self": 1, "past": 1, "easy": 1}
    stages = [
        tiny("one", steps=1),  # too small to share
        tiny("two", **SHARED, opponents=league | {"one": 1}, snapshot_every=2000, checks=1, check_games=20),
    ]
    runs = [trained(tmp_path / str(n), *stages, cores=cores) for n, cores in enumerate((2, 2, 1))]
    first, again, alone = map(first_layer, runs)
    assert (first == again).all()
    assert (first != alone).any()
    assert runs[0].log()["two"]["ppo/approx_kl"][0][0] == pytest.approx(3800, abs=600)
    assert not workers_of(os.getpid())


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("{}['oops']", InputError, r"opponent .*bot\.py raised KeyError"),
        ("os._exit(1)", ChildProcessError, "died"),
    ],
)
def test_a_workers_failure_ends_the_run_with_its_cause(tmp_path, monkeypatch, fault, error, message):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "bot.py").write_text(BOT.format(parent=os.getppid(), fault=fault))
    with pytest.raises(error, match=message):
        trained(tmp_path / "run", tiny(**SHARED, opponents={str(tmp_path / "bot.py"): 1}), cores=2)
    assert not workers_of(os.getpid())


def unguarded_script(folder, ready, **settings):
    script = (
        f"import eights_train\neights_train.train(out='run', cores=2, settings={TINY | SHARED | settings})"
    )
    (folder / "script.py").write_text(script)
    child = subprocess.Popen(
        [sys.executable, "script.py"],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not ready():
        assert child.poll() is None, child.stderr.read()
        time.sleep(0.05)
    assert len(workers_of(child.pid)) == 1
    return child


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
def test_ctrl_c_saves_on_two_cores(tmp_path):
    log = tmp_path / "run" / "log.csv"
    child = unguarded_script(tmp_path, lambda: log.exists() and "ppo/" in log.read_text(), steps=10**9)
    os.killpg(child.pid, signal.SIGINT)
    assert child.communicate(timeout=60)[1].count("Traceback") == 1
    assert load_checkpoint(tmp_path / "run" / "checkpoint.safetensors").progress.steps > 0


@pytest.mark.skipif(os.name != "posix", reason="starts a session")
def test_a_worker_does_not_outlive_a_kill_even_while_its_bot_hangs(tmp_path):
    hang = "pathlib.Path('hanging').touch(); time.sleep(100)"
    (tmp_path / "bot.py").write_text(BOT.format(parent=os.getpid(), fault=hang))
    child = unguarded_script(tmp_path, (tmp_path / "hanging").exists, opponents={"bot.py": 1})
    child.kill()
    # The worker shares the pipe, which therefore closes only when it has gone.
    assert "Traceback" not in child.communicate(timeout=30)[1]
