"""Runtimes and converters colour their logs and errors for a terminal."""

import re


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)
