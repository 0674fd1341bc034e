"""What a check found."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import eights_env
from eights_env._support import printable

FORMAT, FORMAT_VERSION = "eights-check", 1

Status = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Finding:
    name: str
    status: Status
    detail: str
    position: str | None = None  # of a failure, as `View.from_text` and `eights hint` read it


@dataclass(frozen=True)
class Checkup:
    """The result of `check`: a finding for each thing that was tested."""

    agent: str
    seed: int
    findings: tuple[Finding, ...]

    @property
    def passed(self) -> bool:
        return all(finding.status != "failed" for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        heading = {"format": FORMAT, "format_version": FORMAT_VERSION, "version": eights_env.__version__}
        findings = list(map(asdict, self.findings))
        return heading | {"agent": self.agent, "seed": self.seed, "passed": self.passed, "findings": findings}

    def __str__(self) -> str:
        width, lines = max(len(finding.name) for finding in self.findings), []
        for each in self.findings:
            status = each.status.upper() if each.status == "failed" else each.status
            lines.append(f"{status:<8} {each.name:<{width}}  {each.detail}")
            if each.position:
                lines.append(f"{'':<8} {each.position}")
        failed = sum(finding.status == "failed" for finding in self.findings)
        verdict = f"fails {failed} of these checks" if failed else "passes"
        return "\n".join(map(printable, [*lines, "", f"{self.agent} {verdict} (seed {self.seed})."]))
