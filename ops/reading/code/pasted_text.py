"""Turning pasted text into Python statements."""

import ast
import re
import textwrap
import threading
import unicodedata
import warnings
from dataclasses import dataclass, field

from stridelens.ops.base import limits

_PUNCTUATION = str.maketrans(
    dict.fromkeys("‘’‚′", "'")
    | dict.fromkeys("“”„″「」『』", '"')
    | dict.fromkeys("−–—‐", "-")
    | {"、": ",", "。": ".", "【": "[", "】": "]", "〔": "(", "〕": ")", "×": "*"}
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\0", "")
)
_FENCE = re.compile(r"(```|~~~)([\w+]*[ \t]*$)?|`", re.MULTILINE)
_PROMPT = re.compile(r"^[ \t]*(>>>|\.\.\.:?(?=\s)|In ?\[\d*\]:|Out ?\[\d*\]:|\(Pdb\)|>) ?", re.M)
_PRINTED_NAME = re.compile(r"^([ \t]*)\([\w.-]+\): (\d+ x )?", re.MULTILINE)
_NOT_CODE = re.compile(r"#.*|\"[^\"\n]*\"|(?<!\w)'[^'\n]*'")
_POWER = re.compile("(?<=[0-9])[⁰¹²³⁴-⁹]+")
_TIMES = re.compile(r"\b\d+(?: ?× ?\d+)+")
_BARE_CALL = re.compile(r"(?<![A-Za-z0-9_.])[A-Za-z_][\w.]*+\s?\(")
# catch_warnings swaps process-wide state, and every user of the app has a thread.
_PARSING = threading.Lock()


@dataclass
class Parsed:
    statements: list[ast.stmt] = field(default_factory=list)
    unread: list[tuple[str, str]] = field(default_factory=list)  # text, and what is wrong with it


def plain(text: str) -> str:
    """ASCII punctuation and digits for their full-width and typographic twins."""
    return unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)


def _depths(text: str) -> list[int]:
    """The bracket depth after each character, with strings and comments blanked."""
    depths, depth = [], 0
    for character in _NOT_CODE.sub(lambda match: " " * len(match[0]), text):
        depth += (character in "([{") - (character in ")]}")
        depths.append(depth)
    return depths


def _parse(source: str) -> list[ast.stmt] | str:
    """Statements, or why there are none."""
    try:
        with _PARSING, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source).body
    except SyntaxError as error:
        return error.msg
    except (ValueError, RecursionError, MemoryError):
        return f"it nests deeper than the limit of {limits.NESTING.most} or holds stray characters"


def _logical_lines(text: str) -> list[str]:
    lines, pending, depth = [], [], 0
    for line in text.splitlines():
        pending.append(line.strip())
        depth += (_depths(line) or [0])[-1]
        if depth <= 0:
            lines.append("\n".join(pending))
            pending, depth = [], 0
    return [*lines, "\n".join(pending)]


def _calls_within(text: str) -> list[ast.stmt]:
    """Whole calls inside text that is not Python, such as prose or a printed model."""
    found: list[ast.stmt] = []
    depths, resume = _depths(text), 0
    for match in _BARE_CALL.finditer(text):
        if (
            match.start() < resume
            or (outside := depths[match.end() - 1] - 1) not in depths[match.end() :]
        ):
            continue
        end = depths.index(outside, match.end()) + 1
        if not isinstance(parsed := _parse(text[match.start() : end]), str):
            found += parsed
            resume = end
    return found


def statements(text: str) -> Parsed:
    limits.TEXT.check(len(text))
    # As plain text, 2² would be 22 and 3×3 would be 9.
    text = _TIMES.sub(lambda match: f"({match[0].replace('×', ',')})", _POWER.sub(r"**\g<0>", text))
    text = "\n".join(plain(text).splitlines())
    limits.TEXT.check(len(text))
    text = _PRINTED_NAME.sub(r"\1", _PROMPT.sub("", _FENCE.sub("", text)))
    limits.NESTING.check(max(_depths(text), default=0))
    whole = _parse(textwrap.dedent(text).strip())
    if not isinstance(whole, str):
        return Parsed(whole)
    result = Parsed()
    for line in _logical_lines(text):
        parsed = _parse(line)
        if isinstance(parsed, str) and not isinstance(header := _parse(f"{line} pass"), str):
            parsed = header
        if isinstance(parsed, str):
            result.unread.append((line, parsed))
            parsed = _calls_within(line)
        result.statements += parsed
    return result
