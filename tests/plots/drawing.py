"""Reading a plot: its layers' data, and the text that it draws."""

from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg

HOSTILE = ["$x$", "<script>", "a|b", "a_b", "\\", "größe", "$\\frac{$", "\\$"]


def layers(plot, geom):
    """The data of each layer that draws `geom`."""
    found = [layer.geom for layer in plot.layers if type(layer.geom).__name__ == f"geom_{geom}"]
    return [plot.data if geom.data is None else geom.data for geom in found]


class _Recorder(RendererAgg):
    def __init__(self, *args):
        super().__init__(*args)
        self.strings = []

    def draw_text(self, gc, x, y, s, prop, angle, ismath=False, mtext=None):
        assert not ismath, f"{s} was read as mathematics"
        self.strings.append(s)


def drawn_text(plot):
    """Every line of text that reaches the canvas."""
    figure = plot.draw()
    FigureCanvasAgg(figure)
    recorder = _Recorder(*figure.canvas.get_width_height(), figure.dpi)
    figure.draw(recorder)
    return recorder.strings
