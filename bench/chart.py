"""Draws charts as SVG."""

import math
from collections.abc import Mapping
from html import escape

WIDTH, HEIGHT = 760, 380
LEFT, RIGHT, TOP, BOTTOM = 70, 560, 45, 325
COLOURS = ["#c0392b", "#1f6fb2", "#1e8449", "#b9770e", "#7d3c98", "#707070"]
LABEL_HEIGHT = 15
BARS_LEFT = 260


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = "#222") -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{colour}">'
            f"{escape(words)}</text>")


def picture(title: str, height: int, parts: list[str]) -> str:
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
                      'font-family="sans-serif" font-size="13">',
                      f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
                      text(LEFT, 24, title, "start"), *parts, "</svg>\n"])


def draw_bars(title: str, cases: Mapping[str, Mapping[str, float]]) -> str:
    """Each case has a bar for each system that was measured."""
    longest = max(ratio for bars in cases.values() for ratio in bars.values() if ratio > 0)
    parts = []
    y = TOP
    for case, bars in cases.items():
        parts.append(text(BARS_LEFT - 10, y + LABEL_HEIGHT + 4, case, "end"))
        for colour, (name, ratio) in zip(COLOURS[1::4], bars.items(), strict=True):
            if ratio > 0:
                width = (RIGHT + 50 - BARS_LEFT) * ratio / longest
                parts += [f'<rect x="{BARS_LEFT}" y="{y}" width="{width:.0f}" '
                          f'height="{LABEL_HEIGHT - 2}" fill="{colour}"/>',
                          text(BARS_LEFT + width + 6, y + 11, f"{ratio:.2f} {name}", "start",
                               colour)]
            y += LABEL_HEIGHT
        y += 8
    return picture(title, y + 10, parts)


def draw_lines(title: str, x_label: str, lines: Mapping[str, Mapping[int, float]]) -> str:
    """Each line maps x to seconds. Both axes are logarithmic."""
    xs = sorted({x for line in lines.values() for x in line})
    decades = [math.log10(seconds) for line in lines.values() for seconds in line.values()]
    low, high = math.floor(min(decades)), math.ceil(max(decades))

    def across(x: int) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(x / xs[0]) / math.log(xs[-1] / xs[0])

    def up(seconds: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (math.log10(seconds) - low) / (high - low)

    parts = [text((LEFT + RIGHT) / 2, HEIGHT - 14, x_label)]
    parts += [text(across(x), BOTTOM + 20, f"{x:,}") for x in xs]
    for seconds in (10.0 ** decade for decade in range(low, high + 1)):
        parts += [f'<path d="M{LEFT} {up(seconds):.0f}H{RIGHT}" stroke="#ddd"/>',
                  text(LEFT - 10, up(seconds) + 4, f"{seconds:g} s", "end")]

    label_y = 0.0
    slowest_first = sorted(lines.items(), key=lambda line: -line[1][max(line[1])])
    for colour, (name, line) in zip(COLOURS, slowest_first, strict=False):
        points = " ".join(f"{across(x):.0f},{up(line[x]):.0f}" for x in sorted(line))
        label_y = max(up(line[max(line)]) + 4, label_y + LABEL_HEIGHT)
        parts += [f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>',
                  text(across(max(line)) + 8, label_y, name, "start", colour)]
    return picture(title, HEIGHT, parts)
