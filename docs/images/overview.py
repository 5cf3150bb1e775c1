"""Draw the README's picture: python docs/images/overview.py STORE, on a store from `softmodes run paper`."""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import softmodes as sm

dataset = sm.open(sys.argv[1]).load()
figure = Figure(figsize=(10, 3.6), layout="constrained")
axes = figure.subplots(1, 4, width_ratios=(1.6, 1.05, 1.3, 1.3))
dataset.softmodes.plot.shapes(modes=1, phases=[0], ax=axes[0])
dataset.softmodes.plot.shapes(modes=2, phases=[0], ax=axes[1])
dataset.sel(mode=1, component="x").softmodes.plot.frechet(ax=axes[2])
dataset.softmodes.plot.error("5%", ax=axes[3])

legend = axes[0].get_legend()
labels = [text.get_text() for text in legend.get_texts()]
figure.legend(legend.legend_handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
titles = "Mode 1 at 1 J", "Mode 2 at 1 J", "Tip error in mode 1", "pcc-4 holds within 20 mm"
for panel, title in zip(axes, titles, strict=True):
    panel.get_legend().remove()
    panel.set_title(title, fontsize="medium")
for panel, label in zip(axes, ("z (m)", ""), strict=False):
    panel.set(adjustable="datalim", ylabel=label)
    panel.autoscale()

path = Path(__file__).with_name("overview.png")
figure.savefig(path, dpi=150)
Image.open(path).convert("RGB").quantize(255, dither=Image.Dither.NONE).save(path, optimize=True)
