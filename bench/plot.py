"""Draws the time of a ping against the size of the fleet, as SVG."""

from pathlib import Path

WIDTH, HEIGHT, MARGIN = 640, 340, 60


def write_plot(path: Path, points: list[tuple[int, float]]) -> None:
    most_minions = max(size for size, _ in points)
    most_seconds = max(seconds for _, seconds in points) * 1.1

    def place(size: float, seconds: float) -> tuple[float, float]:
        return (
            MARGIN + size / most_minions * (WIDTH - 2 * MARGIN),
            HEIGHT - MARGIN - seconds / most_seconds * (HEIGHT - 2 * MARGIN),
        )

    line = " ".join("{:.0f},{:.0f}".format(*place(*point)) for point in points)
    bottom = HEIGHT - MARGIN
    shapes = [
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        f'<text x="{WIDTH / 2}" y="28" font-weight="bold">salt \'*\' test.ping, from start to exit</text>',
        f'<text x="{WIDTH / 2}" y="{HEIGHT - 14}">minions</text>',
        f'<path d="M{MARGIN},{MARGIN} V{bottom} H{WIDTH - MARGIN}" fill="none" stroke="#888"/>',
        f'<polyline points="{line}" fill="none" stroke="#17708f" stroke-width="2"/>',
    ]
    for size, seconds in points:
        x, y = place(size, seconds)
        shapes.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="#17708f"/>')
        shapes.append(f'<text x="{x:.0f}" y="{y - 12:.0f}">{seconds * 1000:.0f} ms</text>')
        shapes.append(f'<text x="{x:.0f}" y="{bottom + 20}">{size:,}</text>')
    path.write_text(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" font-family="sans-serif" '
        'font-size="13" text-anchor="middle">\n' + "\n".join(shapes) + "\n</svg>\n"
    )
