"""The value labels of a statistical file, which stand in a column in place of its codes."""

from dataclasses import dataclass

from faircube.sql import quoting


@dataclass(frozen=True)
class ValueLabels:
    """Each labelled code, with the text that the column holds for it."""

    pairs: tuple[tuple[str, str], ...]
    are_numbers: bool

    def spellings(self, value: str) -> list[str]:
        """What the column holds for a label or a code. A label comes first, if it is both."""
        named = [text for code, text in self.pairs if text in (value, told_apart(value, code))]
        if self.are_numbers and not named and (number := _number(value)) is not None:
            coded = [text for code, text in self.pairs if float(code) == number]
            return coded or [str(int(number)) if number.is_integer() else value]
        return named or [text for code, text in self.pairs if code == value] or [value]

    def code(self, value: str) -> str | None:
        """The one number that a label or a code stands for."""
        held = self.spellings(value)
        code = next((code for code, text in self.pairs if text == held[0]), held[0])
        return code if len(held) == 1 and _number(code) is not None else None

    @property
    def clash(self) -> str | None:
        """A label that reads as another number than its code, or that has two codes."""
        codes = {text: code for code, text in self.pairs}
        for code, text in self.pairs:
            if codes[text] != code or _number(text) not in (None, float(code)):
                return text
        return None

    def codes_sql(self, column: str) -> str:
        """The column as the numbers that the file holds."""
        cases = " ".join(f"WHEN {quoting.string(t)} THEN '{code}'" for code, t in self.pairs)
        return f"TRY_CAST(CASE {column} {cases} ELSE {column} END AS DOUBLE)"


def told_apart(label: str, code: str) -> str:
    """The text for a label that several codes share."""
    return f"{label} ({code})"


def _number(text: str) -> float | None:
    try:
        return float(text) if any(map(str.isdigit, text)) and "_" not in text else None
    except ValueError:
        return None
