"""Formulas in an xlsx file that no spreadsheet has worked out. The reader gives them as blanks."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
# A pattern, since an XML parser takes ten times as long as reading the sheet does.
_FORMULA = re.compile(
    rb"<(?:\w+:)?c ([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</[^>]*>)"
    rb"\s*(?:<(?:\w+:)?v\b[^>/]*>([^<]*))?"
)
_PLACE = re.compile(rb'\br="([A-Z]+)(\d+)"')


def unworked_columns(path: Path, sheet: str, is_record: Callable[[int], bool]) -> set[int]:
    """The columns that have such a formula in a record. Rows and columns count from 0."""
    if not is_zipfile(path):
        return set()
    with ZipFile(path) as archive:
        if not {_BOOK, _LINKS} <= set(archive.namelist()):
            return set()
        book = ElementTree.fromstring(archive.read(_BOOK))
        cells = archive.read(_member(book, ElementTree.fromstring(archive.read(_LINKS)), sheet))
    stored: defaultdict[bytes, set[bytes | None]] = defaultdict(set)
    for found in _FORMULA.finditer(cells):
        attributes, value = found.groups()
        if (place := _PLACE.search(attributes)) and is_record(int(place[2]) - 1):
            # A formula may well give empty text.
            is_text = value is not None and b't="str"' in attributes
            stored[place[1]].add(value if is_text else value or None)
    # Some libraries store 0 for every formula, and ask the spreadsheet to work them out.
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book)
    return {
        _index(letters)
        for letters, values in stored.items()
        if None in values or (is_stale and values == {b"0"})
    }


def _member(book: ElementTree.Element, links: ElementTree.Element, sheet: str) -> str:
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _index(letters: bytes) -> int:
    return sum((code - 64) * 26**place for place, code in enumerate(reversed(letters))) - 1
