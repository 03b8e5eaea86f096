"""Code with its names, comments, strings and layout taken out: one character for each token that is left.

copydetect's own filter goes through pygments, which takes over a minute for a course of 300, and it counts
docstrings and quotes.
"""

import keyword
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache

_STRING = r""""(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?"""
_TOKEN = r"(\d[\w.']*|\w+|\S)"
_LAST_COMMA = r",(?=\s*[)\]}])"  # formatters add it
# What comes before the token is passed over. A comment or a string need not be closed.
_PYTHON = re.compile(
    rf"""\s+|\#[^\n]*|[rbfRBF]{{0,2}}(?:"{{3}}.*?(?:"{{3}}|\Z)|'{{3}}.*?(?:'{{3}}|\Z)|{_STRING})"""
    rf"|\\|{_LAST_COMMA}|{_TOKEN}",
    re.DOTALL,
)
_CPP = re.compile(
    rf"\s+|(?://|%%|\#[ \t]*(?:include|pragma))[^\n]*|/\*.*?(?:\*/|\Z)|{_STRING}"
    rf"|[\\{{}}]|\bconst\b|{_LAST_COMMA}|{_TOKEN}",
    re.DOTALL,
)
_CPP_KEYWORDS = {"case", "constexpr", "do", "sizeof", "struct", "switch", "template", "typename", "using", "void"}
_KEYWORDS = {*keyword.kwlist, *_CPP_KEYWORDS}


def symbols(code: str, is_cpp: bool) -> str:
    return "".join(map(_symbol, filter(None, (_CPP if is_cpp else _PYTHON).findall(code))))


def spans(code: str, is_cpp: bool) -> Iterator[tuple[int, int]]:
    """Where each of those symbols is in the code."""
    return (found.span() for found in (_CPP if is_cpp else _PYTHON).finditer(code) if found[1])


@lru_cache(maxsize=4096)
def _symbol(token: str) -> str:
    if token.isidentifier() and token not in _KEYWORDS:
        return "V"
    return token if len(token) == 1 else chr(0x10000 + zlib.crc32(token.encode()) % 0x100000)
