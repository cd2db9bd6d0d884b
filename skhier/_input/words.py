"""Cut text into words, in any script."""

import re
import unicodedata

import regex

# Scripts that put no spaces between words. Thai, Lao, Khmer and Burmese are "SA" to Unicode.
_IDEOGRAPH = r"\p{Han}\p{Hiragana}"
_UNSPACED = rf"{_IDEOGRAPH}\p{{Line_Break=SA}}"
_KATAKANA = r"\p{Katakana}ー"  # a run of it is one borrowed word
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_UNSPACED}{_KATAKANA}]]"
_RUN = regex.compile(
    rf"[{_IDEOGRAPH}]+|\p{{Line_Break=SA}}+|[{_KATAKANA}]+"
    rf"|{_LETTER}(?:{_LETTER}|[\p{{M}}\u200c\u200d]|'(?=\p{{L}}))*+(?:\+\+|#(?!\w))?",
    regex.VERSION1,
)
_ASCII_RUN = re.compile(r"[a-z\d]+(?:'[a-z][a-z\d]*)*(?:\+\+|#(?!\w))?")
_STARTS_UNSPACED, _STARTS_IDEOGRAPH = map(regex.compile, (f"[{_UNSPACED}]", f"[{_IDEOGRAPH}]"))
_CHARACTER = regex.compile(r"\X")


def split_words(text: str, lone: bool = False) -> list[str]:
    """Return the words of a text in order and in lower case, with their combining marks.

    Where a script has no spaces, overlapping runs of characters stand in for words: of two in
    Chinese and Japanese, and of three in Thai and its like. Single letters and digits are left
    out, unless ``lone``.

    Examples
    --------
    >>> split_words("Don't buy a C++ book: सूती कुर्ता, 羊毛帽子")
    ["don't", 'buy', 'c++', 'book', 'सूती', 'कुर्ता', '羊毛', '毛帽', '帽子']
    """
    if text.isascii():  # the same words, several times sooner
        return [word for word in _ASCII_RUN.findall(text.lower()) if lone or len(word) > 1]
    words = []
    for run in _RUN.findall(unicodedata.normalize("NFC", text).lower().replace("\u2019", "'")):
        if not run.isascii() and is_unspaced(run):
            characters, size = _CHARACTER.findall(run), 2 if _STARTS_IDEOGRAPH.match(run) else 3
            starts = range(max(1, len(characters) - size + 1))
            words += ["".join(characters[start : start + size]) for start in starts]
        elif lone or len(run) > 1 or "\uac00" <= run <= "\ud7a3":  # a Korean syllable can be a word
            words.append(run)
    return words


def is_unspaced(word: str) -> bool:
    """Whether a word is of a script without spaces, and so may be only a piece of one."""
    return bool(_STARTS_UNSPACED.match(word))
