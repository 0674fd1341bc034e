"""Exact answers in the terminal and in files."""

from contextlib import ExitStack
from pathlib import Path

from rich.console import Console

from eights_agents import exact
from eights_app._documents import Documents, dict_as_json
from eights_env import Rules
from eights_env._support import check_writable, locked_folder, noting_failure, printable

POLICY_FILE = "policy.safetensors"  # as in a training run, so that the folder names the agent


def report_exploitability(
    agent: str,
    rules: Rules,
    samples: int | None,
    seed: int,
    path: Path | None,
    overwrite: bool,
    allow_pickle: bool,
    move_timeout: float,
) -> None:
    files = Documents((path, dict_as_json), overwrite=overwrite)
    with files.reserved():
        with Console(stderr=True).status("Asking the agent in every state"):
            found = exact.exploitability(
                agent, rules, samples=samples, seed=seed, allow_pickle=allow_pickle, move_timeout=move_timeout
            )
        states = f"{found.information_states:,} information states"
        if found.exact:
            digits = 6
            source = "its probabilities" if found.method == "probabilities" else "its one choice"
            method = f"This is exact, from {source} in each of {states}."
        else:
            digits = 4
            method = (
                f"This is sampled, not exact: the agent is random and states no probabilities, so it was asked "
                f"{found.samples:,} times in each of {states} (seed {found.seed}).\n"
                f"Sampling tends to overstate it. The held-out figure, which tends to understate it, is "
                f"{found.held_out:.4f}; more --samples bring them closer."
            )
        lines = [
            f"The exploitability of {printable(agent)} is {found.exploitability:.{digits}f}: a best response's mean "
            f"reward is {found.as_leader:+.{digits}f} when it leads, and {found.as_dealer:+.{digits}f} when it deals.",
            method,
        ]
        files.deliver(found, "\n".join(lines))


def report_solution(
    rules: Rules, tolerance: float, out: Path | None, path: Path | None, overwrite: bool
) -> None:
    files, taken = Documents((path, dict_as_json), overwrite=overwrite), []
    with ExitStack() as held:
        if out is not None:
            folder = held.enter_context(locked_folder(out, [POLICY_FILE]))
            taken.append(check_writable(folder / POLICY_FILE, overwrite))
        held.enter_context(files.reserved(taken))
        with Console(stderr=True).status("Walking the game") as status:
            found = exact.solve(
                rules,
                tolerance=tolerance,
                progress=lambda done, gap: status.update(f"Iteration {done:,}: exploitability {gap:.6f}"),
            )
        lines = [
            f"The leader's mean reward under best play is {found.value:+.6f}, to within {found.exploitability:.1e}.",
            f"That took {found.iterations:,} iterations over {found.information_states:,} information states "
            f"({found.histories:,} histories).",
        ]
        failures: list[str] = []
        if out is not None:
            with noting_failure(out / POLICY_FILE, failures):
                found.save(out / POLICY_FILE, overwrite)
                lines.append(f"The equilibrium is {out / POLICY_FILE}.")
        files.deliver(found, "\n".join(lines), failures)
