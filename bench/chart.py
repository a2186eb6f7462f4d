"""Draws groups of bars, whose lengths are percentages, as SVG in two columns."""

from html import escape

Groups = dict[str, dict[str, float]]  # By the name of a group, and then by that of a bar.

COLOURS = ["#0b6bcb", "#b8b8b8", "#e69f00", "#009e73", "#cc79a7", "#555555", "#56b4e9", "#d55e00"]
BAR, GAP, TOP, LEGEND = 11, 8, 38, 24  # In pixels, like all sizes here.
LONGEST_BAR, FIGURE, LETTER = 200, 45, 6.6
MOST_SHOWN = 200  # A longer bar is cut short, and keeps its figure.


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(content)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def draw(title: str, groups: Groups) -> str:
    """A line marks 100%."""
    colours = dict(zip(dict.fromkeys(name for bars in groups.values() for name in bars), COLOURS))
    parts = [text(10, 20, title, 'font-size="15"')]
    x = 10.0
    has_legend = len(colours) > 1
    for name, colour in colours.items() if has_legend else ():
        parts += [bar(x, 34, BAR, colour), text(x + 16, 43, name)]
        x += 36 + LETTER * len(name)

    label = 20 + LETTER * max(map(len, groups), default=0)
    column_width = label + LONGEST_BAR + FIGURE
    shares = [share for bars in groups.values() for share in bars.values()]
    scale = LONGEST_BAR / min(max([100.0, *shares]), MOST_SHOWN)
    top = TOP + LEGEND * has_legend
    bottoms = [top, top]
    for i, (group, bars) in enumerate(groups.items()):
        column = int(2 * i >= len(groups))
        left = column_width * column + label
        parts.append(text(left - 6, bottoms[column] + 9, group, 'text-anchor="end"'))
        for name, share in bars.items():
            width = scale * min(share, MOST_SHOWN)
            parts.append(bar(left, bottoms[column], width, colours[name]))
            parts.append(text(left + width + 4, bottoms[column] + 9, f"{share:.0f}%"))
            bottoms[column] += BAR
        bottoms[column] += GAP

    size = f'width="{2 * column_width:.0f}" height="{max(bottoms)}"'
    font = 'font-family="sans-serif" font-size="11"'
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>',
        f'<rect {size} fill="#fff"/>',
    ]
    for column, bottom in enumerate(bottoms):
        x = column_width * column + label + 100 * scale
        head.append(f'<path d="M{x:.0f} {top - 4}V{bottom - 4}" stroke="#ccc"/>')
    return "\n".join([*head, *parts, "</svg>\n"])
