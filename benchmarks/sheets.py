"""Contact sheets: a row for each view of each case, a column for each method."""

import numpy as np
from PIL import Image, ImageDraw

from casi.measures.views import views

_CELL = 512
_HEADING = 22


def rows_for(pictures, hole):
    """`pictures` maps each column's name to a whole picture."""
    columns = {name: views(picture, hole) for name, picture in pictures.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def write_sheet(rows, path):
    """No view is scaled, so the sheet shows each at 100 %."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    heights = [next(iter(row.values())).shape[0] + 4 for row in rows]
    width = max(_CELL, *(view.shape[1] for row in rows for view in row.values())) + 4
    sheet = Image.new("RGB", (width * len(names), _HEADING + sum(heights)), "white")
    for column, name in enumerate(names):
        ImageDraw.Draw(sheet).text((column * width + 4, 2), name, "black", font_size=16)
        for row, top in zip(rows, _HEADING + np.cumsum([0, *heights[:-1]]), strict=True):
            if name in row:
                sheet.paste(Image.fromarray(row[name]), (column * width, int(top)))
    sheet.save(path, quality=92, subsampling=0)
