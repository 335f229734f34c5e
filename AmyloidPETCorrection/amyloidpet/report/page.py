"""An A4 PDF page, written from the top down in points."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from PIL import Image
from reportlab import rl_config
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader, simpleSplit
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from amyloidpet.volume import Array

WIDTH, HEIGHT = A4
MARGIN = 36
INK, FAINT, ALARM, CAUTION = "#1a1a1a", "#666666", "#b3141c", "#8a5a00"


class Page:
    """Text goes onto the canvas as it is: nothing in it is markup."""

    def __init__(self, path: Path, title: str) -> None:
        rl_config.useA85 = False  # its pure-Python encoder would take longer than all the rest
        self.canvas = Canvas(str(path), pagesize=A4, pageCompression=1)
        self.canvas.setTitle(title)
        self.y = float(MARGIN)

    def text(
        self,
        words: str,
        x: float,
        y: float,
        size: float = 8,
        colour: str = INK,
        *,
        bold: bool = False,
        align: float = 0,
    ) -> None:
        """`align` is the share of the text that lies left of x."""
        font = _font(words, bold)
        self.canvas.setFont(font, size)
        self.canvas.setFillColor(HexColor(colour))
        self.canvas.drawString(x - align * pdfmetrics.stringWidth(words, font, size), HEIGHT - y, words)

    def paragraph(self, words: str, size: float = 8, colour: str = INK, *, bold: bool = False) -> None:
        for line in simpleSplit(words, _font(words, bold), size, WIDTH - 2 * MARGIN):
            self.y += 1.3 * size
            self.text(line, MARGIN, self.y, size, colour, bold=bold)

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self.canvas.setFillColor(HexColor(colour))
        self.canvas.rect(x, HEIGHT - y - height, width, height, stroke=0, fill=1)

    def picture(self, image: Image.Image | Path, x: float, y: float, width: float) -> float:
        """Returns its height. A JPEG file goes in as it is, without being decoded."""
        source = str(image) if isinstance(image, Path) else ImageReader(image)
        columns, rows = ImageReader(source).getSize()
        height = width * rows / columns
        self.canvas.drawImage(source, x, HEIGHT - y - height, width, height)
        return height

    def turn(self) -> None:
        self.canvas.showPage()
        self.y = float(MARGIN)


def to_image(picture: Array) -> Image.Image:
    return Image.fromarray(np.rint(picture * 255).astype(np.uint8))


def _font(words: str, bold: bool) -> str:
    return ("Helvetica-Bold" if bold else "Helvetica") if words.isascii() else _unicode_font()


@cache
def _unicode_font() -> str:
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    pdfmetrics.registerFont(TTFont("DejaVuSans", str(path)))
    return "DejaVuSans"
