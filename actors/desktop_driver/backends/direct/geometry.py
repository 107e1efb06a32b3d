"""Where elements are in their window, whatever their toolkit counts from."""

from ...common.backend import Point, Window
from . import atspi
from .bus import Bus
from .elements import BusApplication, Element, scale_of

Box = tuple[int, int, int, int]


async def placement(bus: Bus, window: Window, application: BusApplication) -> tuple[int, int, int]:
    """The scale, then the offsets, that turn an application's coordinates into pixels from the window's corner."""
    frame = application.frames.get(window.id, application.root)
    _, _, width, height = await bus.call(frame, atspi.GET_EXTENTS, application.coordinates)
    scale = scale_of(window, width)
    if application.is_gtk4:  # its origin is inside the border or shadow that it draws
        return scale, (window.width - width * scale) // 2, (window.height - height * scale) // 2
    return scale, -window.x, -window.y


async def boxes_in(bus: Bus, window: Window, elements: list[Element]) -> list[Box]:
    application = elements[0].application
    asked = [bus.ask(each.address, atspi.GET_EXTENTS, application.coordinates) for each in elements]
    scale, left, top = await placement(bus, window, application)
    offsets = await _menu_bar_offsets(bus, elements)
    return [
        (x * scale + left, (y + offsets.get(element, 0)) * scale + top, width * scale, height * scale)
        for element, (x, y, width, height) in zip(elements, (each.value for each in asked), strict=True)
    ]


async def _menu_bar_offsets(bus: Bus, elements: list[Element]) -> dict[Element, int]:
    """LibreOffice places its own widgets as if it had no menu bar. Their pane's offset in its parent corrects that."""
    panes = {each: pane for each in elements for pane in each.ancestors() if pane.role_id == atspi.ROOT_PANE}
    pairs = {
        pane: [bus.ask(each.address, atspi.GET_EXTENTS, 0) for each in pane.ancestors()[:2]]
        for pane in set(panes.values())
    }
    attributes = {each: bus.ask(each.address, atspi.GET_ATTRIBUTES) for each in panes}
    await bus.gather()
    boxes = {pane: (pair[0].value, pair[-1].value) for pane, pair in pairs.items()}
    offsets = {pane: outer[1] - inner[1] for pane, (inner, outer) in boxes.items() if inner[2:] == outer[2:]}
    return {each: offsets.get(pane, 0) for each, pane in panes.items() if "toolkit" not in attributes[each].value}


def contains(box: Box, point: Point) -> bool:
    return box[0] <= point.x < box[0] + box[2] and box[1] <= point.y < box[1] + box[3]
