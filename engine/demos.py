"""The audits that `demo` runs, on the bundled data."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from faircube.engine.errors import InputError
from faircube.engine.settings.catalogue import flag_of


@dataclass(frozen=True)
class Demo:
    """An audit of bundled data."""

    file: str
    about: str
    options: dict[str, list[str] | str]

    @property
    def source(self) -> Path:
        return Path(__file__).parent / "data" / self.file

    @property
    def command(self) -> str:
        """The command line that gives the same result."""
        lines = [f"faircube discover {shlex.quote(str(self.source))}"]
        for name, values in self.options.items():
            for value in [values] if isinstance(values, str) else values:
                lines.append(f"{flag_of(name)} {shlex.quote(value)}")
        return " \\\n    ".join(lines)


DEMOS = {
    "adult": Demo(
        "adult.parquet",
        "Adult: 48,842 people from the 1994 US census (Becker and Kohavi, UCI, CC BY 4.0). "
        "Income is an outcome and not a decision, so this accuses no one.",
        {"adverse": "income=<=50K", "protected": "sex=Female", "ignore": "fnlwgt,education_num"},
    ),
    "german": Demo(
        "german_credit.csv",
        "German credit: 1,000 loans (Hofmann, UCI, CC BY 4.0), with the protected items of "
        "Pedreschi, Ruggieri and Turini (2009). UCI's coding of foreign_worker is disputed.",
        {
            "adverse": "credit=bad",
            "protected": [
                "personal_status=female not single",
                "age > 52.6",
                "job=unskilled non-resident",
                "foreign_worker=yes",
            ],
            "protected_depth": "4",
        },
    ),
}


def find_demo(name: str) -> Demo:
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}. Choose {' or '.join(DEMOS)}.")
    return DEMOS[name]
