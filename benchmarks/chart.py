"""Draws the CPU rows of the table of peers in docs/internals/benchmarks.md. Needs matplotlib."""

from pathlib import Path

from matplotlib import pyplot, rcParams

DOCS = Path(__file__).parent.parent / "docs"
ROW = "CPU ms a step, "
OURS, PEER, FLOOR = "#0f766e", "#94a3b8", "#e2e8f0"

lines = (DOCS / "internals/benchmarks.md").read_text("utf-8").splitlines()
table = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|")]
rows = [row for row in table if row[0].startswith(ROW)]
names = table[table.index(rows[0]) - 2][1:]

rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
figure, panels = pyplot.subplots(2, 3, figsize=(9, 3.8), sharey=True, layout="constrained")
for panel, (label, *cells) in zip(panels.flat, rows, strict=True):
    bars = panel.barh(names, list(map(float, cells)), color=[OURS, PEER, PEER, PEER, FLOOR])
    panel.bar_label(bars, cells, padding=3)
    panel.set(title=label.removeprefix(ROW), xticks=[])
    panel.margins(x=0.2)
    panel.tick_params(left=False)
    panel.spines[:].set_visible(False)
panels[0][0].invert_yaxis()
figure.suptitle("CPU milliseconds for one model step. Each panel has its own scale.")
figure.savefig(
    DOCS / "images" / "overhead.svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
)
