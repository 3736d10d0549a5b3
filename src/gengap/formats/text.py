"""Bytes as text."""

from gengap.errors import InputError, first_line, option

ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def decode(raw: bytes, encoding: str | None, where: object) -> tuple[str, str]:
    """The text, and the encoding that gave it."""
    if encoding:
        try:
            return raw.decode(encoding), encoding
        except (LookupError, UnicodeError) as error:
            raise InputError(f"Cannot read {where} as {encoding}: {first_line(error)}.") from error
    import charset_normalizer

    readings = charset_normalizer.from_bytes(raw, threshold=1.0, cp_isolation=ENCODINGS)
    # Its own ranking would read a column of prices such as €12 in UTF-8 as cp1252.
    found = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
    if found is None:
        raise InputError(
            f"{where} is not text in UTF-8, UTF-16, UTF-32 or cp1252. Give {option('encoding')}."
        )
    return str(found), found.encoding.replace("_", "-")
