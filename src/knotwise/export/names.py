"""Users' text, made safe as identifiers and comments."""

import re
import unicodedata
from collections.abc import Iterable

from .._core.errors import ArgumentError

# Keywords of C and C++, and lower-case macros of compilers and standard headers.
_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t
char16_t char32_t class co_await co_return co_yield compl complex concept const const_cast
consteval constexpr constinit continue decltype default delete do double dynamic_cast else enum
errno explicit export extern false far float for friend goto i386 if imaginary inline int linux
long math_errhandling mips mutable namespace near new noexcept noreturn not not_eq nullptr operator
or or_eq private protected public register reinterpret_cast requires restrict return short signed
sizeof static static_assert static_cast stderr stdin stdout struct switch template this
thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned using
virtual void volatile wchar_t while xor xor_eq"""
_HEADERS = """alloca assert complex ctype endian errno features fenv float inttypes limits locale
math newlib setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings time wchar"""
_SPELLINGS = str.maketrans({"\u03bc": "u", "°": "deg", "\u03a9": "ohm"})


def comment(text: object) -> str:
    """Return `text` as one short line of ASCII that cannot end a comment or form a trigraph."""
    letters = unicodedata.normalize("NFKD", str(text)).translate(_SPELLINGS)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return re.sub(r"[^A-Za-z0-9_%()\[\].,:+^/-]+", " ", plain).strip()[:70]


def identifier(text: str, otherwise: str) -> str:
    """Return `text` in lower-case words, led by `otherwise` if it starts with no letter."""
    words = re.findall(r"[a-z0-9]+", comment(text).lower()[:40])
    return "_".join(words if words and words[0][0].isalpha() else [otherwise, *words])


def distinct(texts: Iterable[str], otherwise: str, taken: Iterable[str] = ()) -> list[str]:
    """Return an identifier for each of `texts`, numbered if it is a keyword, `taken` or a twin."""
    reserved, names = {*_KEYWORDS.split(), *taken}, list[str]()
    for text in texts:
        name = stem = identifier(text, otherwise)
        number = 1
        while name in reserved or name in names:
            number += 1
            name = f"{stem}_{number}"
        names.append(name)
    return names


def default_name(text: str) -> str:
    """Return a name for an export that is like `text`, and that `check_name` accepts."""
    name = identifier(text, "model")
    return f"{name}_model" if name in _HEADERS.split() else name


def check_name(name: str) -> None:
    """Refuse a `name` that cannot start both file names and C identifiers."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", name):
        problem = "must be a letter, then at most 63 ASCII letters, digits or underscores"
    elif name.lower() in _HEADERS.split():
        problem = f"would hide the standard header {name.lower()}.h"
    else:
        return
    raise ArgumentError(f"The name {name!r} {problem}. Try {default_name(name)!r}.")
