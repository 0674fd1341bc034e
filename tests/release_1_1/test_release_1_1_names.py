"""Every name that the manual of release 1.1 shows still exists. Never rewrite names.txt."""

from release_1_1.names import facts
from release_1_1.stored import FIXTURES
from test_public_surface import surface

# Each break is deliberate, and the changelog gives its upgrade step.
WITHDRAWN = {
    "eights_env.openspiel.BotAgent.history",
    "eights_env.openspiel.PolicyAgent.history",
    "recipes: hard-1",
    "recipes: normal-1",
}


def test_every_name_in_the_manual_still_exists():
    frozen = set((FIXTURES / "names.txt").read_text(encoding="utf-8").splitlines())
    assert len(frozen) > 1000
    assert sorted(frozen - WITHDRAWN - {fact for fact, _ in facts(surface())}) == []
