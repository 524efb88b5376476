"""The audits that `demo` runs, on the bundled data."""

import shlex
from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.settings.catalogue import flag_of
from faircube.engine.settings.settings_file import DEMO_REVIEW


@dataclass(frozen=True)
class Demo:
    """An audit of bundled data. An option that is True is a flag with no value."""

    command: str
    source: str
    about: str
    options: dict[str, list[str] | str | bool]

    @property
    def command_line(self) -> str:
        """What to type for the same result."""
        if self.command == "review":
            return f"cat audit.toml\n{DEMO_REVIEW.read_text()}\n$ faircube review audit.toml"
        lines = [f"faircube {self.command} {self.source}"]
        for name, values in self.options.items():
            for value in values if isinstance(values, list) else [values]:
                given = f" {shlex.quote(value)}" if isinstance(value, str) else ""
                lines.append(flag_of(name) + given)
        return " \\\n    ".join(lines)


DEMOS = {
    "adult": Demo(
        "discover",
        "demo:adult",
        "Adult: 48,842 people from the 1994 US census (Becker and Kohavi, UCI, CC BY 4.0). "
        "Income is an outcome and not a decision, so this accuses no one.",
        {"adverse": "income=<=50K", "protected": "sex=Female", "ignore": "fnlwgt,education_num"},
    ),
    "german": Demo(
        "discover",
        "demo:german",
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
    "pay": Demo(
        "measure",
        "demo:pay",
        "Pay: 1,200 generated employees. What was planted: women reach the top grade less often, "
        "and in sales alone they are paid 8% less for the same grade and service.",
        {
            "outcome": "salary",
            "worse": "lower",
            "log": True,
            "protected": "sex=F",
            "control": "job,grade,years",
            "by": "job",
            "threshold": "5%",
        },
    ),
    "pocket": Demo(
        "discover",
        "demo:loans",
        "Loans: 30,000 generated applications. What was planted: on broker loans with an ltv over "
        "90, group B has three times the odds of denial at the same score and dti. Better scores "
        "there hide it in the raw rates.",
        {"adverse": "denied=1", "protected": "group=B", "control": "score,dti", "ignore": "rate"},
    ),
    "review": Demo(
        "review",
        str(DEMO_REVIEW),
        "The same 30,000 generated loans as in the demo pocket, as three audits with one report.",
        {},
    ),
}


def find_demo(name: str) -> Demo:
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}. Choose one of {', '.join(DEMOS)}.")
    return DEMOS[name]
