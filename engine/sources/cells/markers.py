"""What programs write for an unknown value, in lower case.

Words that a person may mean, such as none and unknown, are values.
"""

_DATABASES = ("null", "(null)", "<null>", "[null]", "{null}", r"\n")
_ZERO_DATES = ("0000-00-00", "0000-00-00 00:00:00")
_STATISTICS = ("na", "n/a", "n.a.", "<na>", "(na)", "(n/a)", ".", "(missing)", "<missing>")
_NOT_NUMBERS = ("nan", "-nan", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan")
_REPORTS = ("(blank)", "<blank>", "(empty)", "<empty>", "(not set)")
_SPREADSHEETS = (
    *("#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *("#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!"),
    *("#getting_data", "#error!", "#error", "err:502", "err:504", "err:511", "err:522"),
    # The same in German, French, Spanish, Portuguese, Italian and Dutch.
    *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nom?", "#nombre!", "#nul!", "#n/d"),
    *("#¡valor!", "#¡ref!", "#¡div/0!", "#¿nombre?", "#¡num!", "#valor!", "#nome?", "#núm!"),
    *("#valore!", "#rif!", "#n/b", "#waarde!", "#verw!", "#deel/0!", "#naam?", "#getal!"),
)

MARKERS = (*_DATABASES, *_ZERO_DATES, *_STATISTICS, *_NOT_NUMBERS, *_REPORTS, *_SPREADSHEETS)
