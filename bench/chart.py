"""The chart of texc's speed-up over the faster library, with a panel for each thread count."""

import math

from libraries import Row, threads_text

LABELS, PANEL, GAP, TOP, ROW = 140, 300, 56, 84, 22
PRECISE, FAST, LOSS = "#0072b2", "#9fd0ee", "#d55e00"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw_panel(rows: list[Row], threads: int, left: int, largest: int) -> list[str]:
    unit, height = PANEL / largest, ROW * len(rows)
    parts = [text(left, TOP - 10, threads_text(threads), 'font-weight="bold"')]
    for tick in range(largest + 1):
        x = left + tick * unit
        parts.append(box(x - 0.5, TOP, 1, height, "#ddd"))
        parts.append(text(x, TOP + height + 16, f"{tick}x", 'text-anchor="middle" fill="#555"'))
    captions = []
    for number, row in enumerate(rows):
        y, precise = TOP + number * ROW, row.precise[threads].speed_up
        speeds = [precise] + ([row.fast[threads].speed_up] if threads in row.fast else [])
        lengths = [min(speed, largest) * unit for speed in speeds]
        parts.append(box(left, y + 4, lengths[-1], ROW - 8, FAST))
        parts.append(box(left, y + 4, lengths[0], ROW - 8, PRECISE if precise >= 1 else LOSS))
        caption = " / ".join(f"{speed:.2f}" for speed in speeds)
        captions.append(text(left + max(*lengths, unit) + 5, y + 15, caption, 'font-size="11"'))
    return [*parts, box(left + unit - 0.75, TOP, 1.5, height, "#222"), *captions]


def draw_chart(rows: list[Row], counts: list[int]) -> str:
    races = [race for row in rows for race in (*row.precise.values(), *row.fast.values())]
    largest = min(math.ceil(max(race.speed_up for race in races) + 0.3), 4)  # longer bars are cut
    width, height = LABELS + len(counts) * (PANEL + GAP) + 20, TOP + ROW * len(rows) + 30
    title = "texc's speed over the faster of oneDNN and OpenBLAS"
    parts = [box(0, 0, width, height, "white"), text(16, 24, title, 'font-size="16"')]
    key = {PRECISE: "faster", LOSS: "slower", FAST: "with --math fast"}
    for number, (colour, meaning) in enumerate(key.items()):
        parts += [box(16 + 80 * number, 37, 12, 12, colour), text(33 + 80 * number, 47, meaning)]
    for number, row in enumerate(rows):
        parts.append(text(LABELS - 8, TOP + number * ROW + 15, row.name, 'text-anchor="end"'))
    for number, threads in enumerate(counts):
        parts += draw_panel(rows, threads, LABELS + number * (PANEL + GAP), largest)
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
