"""Save the last figure of a page's examples, then shrink each picture in that folder.

Usage: python draw.py PICTURE PAGE.py
"""

import runpy
import sys
from pathlib import Path

from matplotlib import pyplot
from PIL import Image

picture = Path(sys.argv[1])
runpy.run_path(sys.argv[2])
pyplot.savefig(picture, dpi=108)
for path in picture.parent.glob("*.png"):
    with Image.open(path) as image:
        small = image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    small.save(path, optimize=True)
