"""The style of every plot. It applies only while one of them is being built or drawn."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from io import BytesIO, StringIO
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.legend import Legend
from matplotlib.text import Text

from lab.errors import InputError, unknown

P = ParamSpec("P")
T = TypeVar("T")
Width = str | float

WIDTHS = {"column": 3.25, "page": 6.75}
"""In inches: one column of a paper that has two, and the whole text."""
LINE = 0.135
"""The height of a line of text, in inches."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#222222")
INK = "#222222"
MUTED = "#666666"
# Seven colours and eight markers give 56 series before a combination repeats.
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
_CJK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Source Han Sans SC",
    "PingFang SC",
    "Hiragino Sans GB",
    "Microsoft YaHei",
    "WenQuanYi Micro Hei",
    "WenQuanYi Zen Hei",
    "Arial Unicode MS",
)
_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "text.color": INK,
    "font.size": 8,
    "pdf.fonttype": 42,  # TrueType, as publishers refuse the default, Type 3.
    "ps.fonttype": 42,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 8,
    "axes.titleweight": "normal",
    "axes.axisbelow": True,
    "axes.grid": False,
    "axes.formatter.use_mathtext": False,
    "grid.color": "#E4E4E4",
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4.2,
}


@cache
def _fonts() -> list[str]:
    installed = fontManager.get_font_names()
    return ["DejaVu Sans", *(name for name in _CJK_FONTS if name in installed)]


@contextmanager
def _style() -> Iterator[None]:
    with mpl.rc_context({**_SETTINGS, "font.family": _fonts()}), warnings.catch_warnings():
        # A character that no installed font has is drawn as a box, which is warning enough.
        warnings.filterwarnings("ignore", message=r"Glyph \d+ .* missing from")
        yield


def styled(plot: Callable[P, T]) -> Callable[P, T]:
    """Decorates a function so that it runs with this style's matplotlib settings."""

    @wraps(plot)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with _style():
            return plot(*args, **kwargs)

    return in_style


class Plot(Figure):
    """A matplotlib figure that shows itself in a notebook and is not registered with pyplot."""

    _foot = 0.0
    """The inches at the bottom that `add_below` has taken."""
    _below: Sequence[tuple[Legend | Text, float]] = ()

    @styled
    def draw(self, renderer: RendererBase) -> None:
        super().draw(renderer)

    @styled
    def savefig(self, *args: Any, **kwargs: Any) -> None:
        super().savefig(*args, **kwargs)

    def add_below(self, part: Legend | Text) -> None:
        """Makes the figure taller, and puts a legend or a text of its own below all the rest."""
        part.set_in_layout(False)
        room = part.get_window_extent().height / self.dpi + 0.1
        self._below = [*((earlier, y + room) for earlier, y in self._below), (part, 0.0)]
        self._foot += room
        self.set_figheight(self.get_figheight() + room)
        share = self._foot / self.get_figheight()
        self.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
        for item, y in self._below:
            if isinstance(item, Legend):
                item.set_bbox_to_anchor((0, y), self.dpi_scale_trans)
            else:
                item.set(position=(0.06, y + 0.05), transform=self.dpi_scale_trans)

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", metadata={"Software": None})
        return image.getvalue()


def figure(width: float = 5.6, height: float = 3.0) -> Plot:
    """Returns an empty plot of this size in inches."""
    return Plot(figsize=(width, height), dpi=150, layout="constrained")


def inches(width: Width) -> float:
    """Returns the inches that "column", "page" or a number stands for."""
    if isinstance(width, str):
        if width not in WIDTHS:
            raise unknown("width", width, WIDTHS)
        return WIDTHS[width]
    if not 2.5 <= width <= 50:
        raise InputError(f'The width is {width}. Give 2.5 to 50 inches, "column" or "page".')
    return float(width)


def letters(space: float) -> int:
    """Returns how many letters fit into a line of this many inches."""
    return int(space * 15.5)


@styled
def to_svg(plot: Plot) -> str:
    """Returns an `<svg>` element for a web page. Its labels are escaped text, not outlines."""
    svg = StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    # The fixed salt gives the same ids each time. `savefig` would draw the figure twice.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "lab"}):
        FigureCanvasSVG(plot).print_svg(svg, metadata=no_metadata)
    return "<svg" + svg.getvalue().partition("<svg")[2]


def colour(series: int) -> str:
    return COLOURS[series % len(COLOURS)]


def series_style(series: int) -> dict[str, Any]:
    """Returns the colour and the marker of the nth series, as arguments for matplotlib."""
    return {"color": colour(series), "marker": _MARKERS[series % len(_MARKERS)]}
