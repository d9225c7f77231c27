"""Makes a failing text small. It knows only lines and brackets: an edit that breaks the text is rejected."""

import re
from collections.abc import Callable, Iterator, Sequence

Edit = tuple[int, int, str]  # the start and end of a stretch, and what replaces it
Editor = Callable[[str], Iterator[Edit]]


def shrink(text: str, fails: Callable[[str], bool], editors: Sequence[Editor], tries: int) -> str:
    """Goes through each editor's edits, keeping those after which the text still fails, until none helps."""
    seen, before = {text}, ""
    while text != before:
        before = text
        for editor in editors:
            edits, position = list(editor(text)), 0
            while position < len(edits) and len(seen) <= tries:
                start, end, new = edits[position]
                smaller = text[:start] + new + text[end:]
                if smaller not in seen and fails(smaller):
                    text, edits = smaller, list(editor(smaller))
                else:
                    position += 1
                seen.add(smaller)
    return text


def statements(text: str) -> Iterator[Edit]:
    """Drops each statement, or unwraps it if it is a block. Later ones go first, as they use the earlier."""
    lines = list(re.finditer(r"( *)(.*)\n", text))
    for index, last in reversed(list(enumerate(lines))):
        if not last[2].startswith("}"):
            yield last.start(), last.end(), ""
            continue
        openers = (line for line in reversed(lines[:index]) if line[1] == last[1] and line[2].endswith("{"))
        if first := next(openers, None):
            kept = f"{first[1]}}}\n" if first[2].startswith("}") else ""  # of `} else {`
            yield first.start(), last.end(), kept
            yield first.start(), last.end(), re.sub(r"(?m)^  ", "", text[first.end() : last.start()])


def expressions(text: str) -> Iterator[Edit]:
    """Replaces what is in each pair of brackets by one of its operands or by a constant, outermost first."""
    opened, pairs = [], []
    for bracket in re.finditer(r"[()]", text):
        if bracket[0] == "(":
            opened.append(bracket.end())
        elif opened:
            pairs.append((opened.pop(), bracket.start()))
    for start, end in sorted(pairs):
        inner = [text[low:high] for low, high in sorted(pairs) if start < low and high < end]
        names = re.findall(r"\b[a-z][0-9]+\b(?![(\[])", text[start:end])
        for new in ["1", *names[:2], *sorted(inner, key=len)[-2:]]:
            if len(new) < end - start:
                yield start, end, new


def annotations(text: str) -> Iterator[Edit]:
    for match in reversed(list(re.finditer(r"@(\{.*?\}|place\(.*?\)|\w+)", text))):
        yield match.start(), match.end(), ""
