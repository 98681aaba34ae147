"""Takes what identifies a user or a device out of a text."""

import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

# Tools escape, encode or drop what lies between the words of a name: Bob's iPad, Bob\u2019s%20iPad, Bobs-iPad.
_GAP = r"(?:%[0-9a-f]{2}|\\u[0-9a-f]{4}|[^\w\n]|_){0,8}"
_UNMISTAKABLE = 8  # characters. A shorter name is hidden only where it stands as a word.
_CREDENTIALS = re.compile(r"(?<=://)[^/\s@]+@")  # in the address of a package index


class Censor:
    def __init__(self, private: Iterable[str]) -> None:
        """Each text gets a number, so that a reader can still tell one device from another."""
        texts = sorted(filter(str.strip, set(private)), key=lambda text: (-len(text), text))
        self._names = [re.compile(_however_written(text), re.IGNORECASE) for text in texts]
        homes = {str(home) for home in (Path.home(), Path.home().resolve()) if home.name}
        written = {form for home in homes for form in (home, quote(home), home.replace(" ", "\\ "))}
        self._homes = [re.compile(rf"{re.escape(form)}(?![\w-])") for form in sorted(written, key=len, reverse=True)]

    def __call__(self, text: str) -> str:
        for home in self._homes:
            text = home.sub("~", text)
        for number, name in enumerate(self._names):
            text = name.sub(chr(0xF0000 + number), text)  # a mark that no later name can match
        text = re.sub("[\U000f0000-\U000ffffd]", lambda mark: f"<private-{ord(mark[0]) - 0xF0000 + 1}>", text)
        return _CREDENTIALS.sub("<private>@", text)


def _however_written(text: str) -> str:
    words = re.findall(r"[^\W_]+", text)
    if not words:
        return re.escape(text)
    pattern = _GAP.join(map(re.escape, words))
    if len("".join(words)) < _UNMISTAKABLE:
        pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
    return f"{re.escape(text)}|{pattern}" if not (text[0].isalnum() and text[-1].isalnum()) else pattern
