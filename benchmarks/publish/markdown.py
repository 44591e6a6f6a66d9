"""Tables and figures, as the manual writes them."""

from collections.abc import Callable, Iterable


def table(heading: str, rows: Iterable[Iterable[object]]) -> str:
    """The heading's cells are separated by " | "."""
    lines = [heading, " | ".join("---" for _ in heading.split(" | "))]
    lines += [" | ".join(map(cell, row)) for row in rows]
    return "\n".join(f"| {line} |" for line in lines)


def cell(value: object) -> str:
    """A measured number gets three digits."""
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
    return f"{value:,}" if type(value) is int else str(value).replace("|", r"\|")


def speed(ratio: float) -> str:
    """A loss is bold."""
    text = f"{ratio:.{2 if ratio < 10 else 0}f}×"
    return f"**{text}**" if round(ratio, 2) < 1 else text


def span(values: list[float], show: Callable[[float], str]) -> str:
    least, most = show(min(values)), show(max(values))
    return least if least == most else f"{least} to {most}"
