"""Bar charts, as SVG that reads on a light page and on a dark one."""

from collections.abc import Callable
from html import escape

from stored import Run

LEFT, WIDTH, BAR, GAP, TOP = 150, 480, 11, 9, 48
COLOURS = ["#2a7de1", "#e08a1e", "#8b949e"]


def bars(title: str, series: list[str], groups: dict[str, list[float]]) -> str:
    """A bar for each series in each group."""

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{escape(words)}</text>'

    def box(x: float, y: float, width: float, colour: str) -> str:
        return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'

    scale = WIDTH / max(max(values) for values in groups.values())
    step = BAR * len(series) + GAP
    parts = [f'<g font-size="13" font-weight="bold">{text(LEFT, 14, title)}</g>']
    for i, name in enumerate(series):
        parts += [box(LEFT + 150 * i, 26, BAR - 1, COLOURS[i]), text(LEFT + 150 * i + 15, 35, name)]
    for g, (label, values) in enumerate(groups.items()):
        top = TOP + g * step
        parts.append(text(LEFT - 8, top + BAR * len(series) / 2 + 3, label, "end"))
        for i, value in enumerate(values):
            y, width = top + i * BAR, value * scale
            parts.append(box(LEFT, y, width, COLOURS[i]))
            parts.append(text(LEFT + width + 4, y + 9, f"{value:,.0f}"))
    size = f'width="{LEFT + WIDTH + 50}" height="{TOP + len(groups) * step}"'
    style = 'font-family="sans-serif" font-size="11" fill="#768390"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *parts, "</svg>\n"]
    )


def spmm(run: Run) -> str:
    groups = {
        "Block {block}, density {density}".format(**row.params): [
            row.tflops() / row.over(name) for name in ("ridgeline", "triton", "dense")
        ]
        for row in run.select("spmm")
    }
    series = ["ridgeline", "Triton with TMA", "Dense cuBLAS"]
    return bars("Block-sparse 8192³: TFLOP/s of the stored blocks", series, groups)


def rmsnorm(run: Run) -> str:
    groups = {
        "{form} {shape}".format(**row.params): [
            row.gigabytes() / row.over(name) for name in ("ridgeline", "compiled", "F.rms_norm")
        ]
        for row in run.select("rmsnorm")
    }
    return bars("RMSNorm in fp16: GB/s", ["ridgeline", "torch.compile", "F.rms_norm"], groups)


PLOTS: dict[str, Callable[[Run], str]] = {"spmm": spmm, "rmsnorm": rmsnorm}
