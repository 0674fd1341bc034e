"""A review, and the forms in which it is saved."""

import json
import os
from dataclasses import asdict
from typing import Any

from eights_agents._analysis.sheet import Sheet
from eights_agents._analysis.wording import as_text
from eights_env._support import form_of_file, write_file

FORMAT, VERSION = "eights-review", 1


class Review(Sheet):
    """From `review` or `review_record`. Print it for the table; `habits` and `decisions` are worst first."""

    def to_dict(self) -> dict[str, Any]:
        """The contents of the JSON file."""
        return {"format": FORMAT, "version": VERSION, **vars(self)} | {
            "rules": self.rules.to_dict(),
            "hoarding": self.hoarding._asdict() if self.hoarding else None,
            "habits": [asdict(each) | {"interval": list(each.interval)} for each in self.habits],
            "decisions": [asdict(each) | {"interval": list(each.interval)} for each in self.decisions],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False) + "\n"

    def to_html(self) -> str:
        from eights_agents._analysis.page import page  # imports Matplotlib

        return page(self)

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write JSON or an HTML report, as the name's ending says."""
        forms = {"json": self.to_json, "html": self.to_html}
        write_file(path, forms[form_of_file(path, forms)](), overwrite)

    def __repr__(self) -> str:
        return f"<Review of {self.player!r} in {self.matches} matches>"

    def __str__(self) -> str:
        return as_text(self)
