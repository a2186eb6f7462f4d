"""Draws the rows that have peers as bars, in two columns. Products are left out, since a copy is
no measure for most of them."""

from html import escape
from typing import Any

COLOURS = ["#0b6bcb", "#b8b8b8", "#e69f00", "#009e73", "#cc79a7", "#555555"]
BAR, GAP, LABEL, COLUMN, TOP = 11, 10, 125, 410, 62
PIXELS_PER_PERCENT = 2
PRODUCTS = ("matmul/", "conv/", "depthwise/", "attention/")


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def draw(device: str, rows: dict[str, dict[str, Any]]) -> str:
    groups = {
        name: {"samebits": row["share"], **{peer["peer"]: peer["share"] for peer in row["peers"]}}
        for name, row in rows.items()
        if row.get("peers") and not name.startswith(PRODUCTS)
    }
    names = dict.fromkeys(name for shares in groups.values() for name in shares)
    colours = dict(zip(names, COLOURS))
    parts = [text(10, 20, f"Speed as a share of a plain copy, on {device}", 'font-size="15"')]
    for i, (name, colour) in enumerate(colours.items()):
        parts += [bar(10 + 120 * i, 34, BAR, colour), text(26 + 120 * i, 43, name)]

    bottoms = [TOP, TOP]
    for i, (row, shares) in enumerate(groups.items()):
        column = int(2 * i >= len(groups))
        left = COLUMN * column + LABEL
        parts.append(text(left - 6, bottoms[column] + 9, row, 'text-anchor="end"'))
        for name, share in shares.items():
            width = share * PIXELS_PER_PERCENT
            parts.append(bar(left, bottoms[column], width, colours[name]))
            parts.append(text(left + width + 4, bottoms[column] + 9, f"{share:.0f}%"))
            bottoms[column] += BAR
        bottoms[column] += GAP

    size = f'width="{2 * COLUMN}" height="{max(bottoms)}"'
    font = 'font-family="sans-serif" font-size="11"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
        f'<rect {size} fill="#fff"/>',
    ]
    return "\n".join([*head, *parts, "</svg>\n"])
