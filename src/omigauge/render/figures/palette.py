"""A strategy or a block keeps its colour and marker in every figure."""

from omigauge.render.drawing.styles import BLOCK_COLOURS, STRATEGY_COLOURS, Style, dealt
from omigauge.render.view import View


def strategy_styles(view: View) -> dict[str, Style]:
    return dealt(view.strategies, STRATEGY_COLOURS)


def block_styles(view: View) -> dict[str, Style]:
    return dealt(view.blocks, BLOCK_COLOURS)
