"""Any text as ASCII that LaTeX sets under every engine, with no package."""

import re
import unicodedata
from string import ascii_letters

from omigauge.render.wording import printable

GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P _ Sigma T Upsilon Phi X Psi Omega"
SIGNS = {"∞": "infty", "×": "times", "±": "pm", "≤": "leq", "≥": "geq", "≈": "approx", "·": "cdot"}
SIGNS |= {"→": "to", "µ": "mu"}
COMMANDS = {
    **{"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "|": "textbar"},
    **{"<": "textless", ">": "textgreater", "'": "textquotesingle", "`": "textasciigrave"},
    **{"…": "ldots", "°": "textdegree", "†": "dag", "‡": "ddag", "ß": "ss", "\u0131": "i"},
    **{"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"},
}
ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
SPELLINGS = (
    {
        chr(first + i): rf"$\{name}$" if len(name) > 1 else name
        for first, names in ((0x3B1, GREEK), (0x391, CAPITALS))
        for i, name in enumerate(names.split())
        if name != "_"  # the final sigma has no capital
    }
    | {sign: rf"$\{name}$" for sign, name in SIGNS.items()}
    | {character: rf"\{name}{{}}" for character, name in COMMANDS.items()}
    | {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or `\\` would take it as an option
    | {"−": "$-$", "–": "--{}", "—": "---{}", "²": "$^2$", "³": "$^3$", "\ufffd": "?"}
    | {'"': r'\texttt{"}', "\u2018": "`{}", "\u2019": "'{}", "“": "``{}", "”": "''{}"}
)


def escaped(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(printable(text).split()))
    # Two hyphens, as in a command's options, would be set as one dash.
    return "{}".join("".join(map(_spelt, part)) for part in re.split("(?<=-)(?=[-–—])", text))


def _spelt(character: str) -> str:
    if character in SPELLINGS or character.isascii():
        return SPELLINGS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if (letter := parts[0]) in ascii_letters and parts[1:] in ACCENTS:
        return rf"\{ACCENTS[parts[1:]]}{{{letter}}}"
    # pdfLaTeX stops at a character that its fonts lack. Its number at least keeps names apart.
    return rf"\texttt{{<U+{ord(character):04X}>}}"
