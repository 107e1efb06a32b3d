"""Tables and lists, read by position. A spreadsheet claims billions of cells, so none is ever walked."""

from collections.abc import AsyncIterator

from msgspec import Struct

from .....protocol.observations import Item, Omission, Text
from ....runtime.rendering import shortened
from ...common.backend import VALUE_CHARS_MAX, Node, stale
from . import atspi
from .bus import Address, Bus
from .elements import Cell, Element, refresh

VISIBLE_ROWS_MAX = 50
HEADER_ROW = -1
BLOCK_ROWS = 25
BLOCK_COLUMNS = 8
COLUMNS_MAX = 256
# With more columns than this, a table is a sheet: mostly empty, and its cells are named after their position.
SHEET_COLUMNS_MIN = 200


class _Content(Struct, frozen=True):
    text: str
    state: int


class _Grid:
    def __init__(self, bus: Bus, table: Element, rows: int, columns: int) -> None:
        self.bus, self.table, self.rows, self.columns = bus, table, rows, columns
        self.is_sheet = columns > SHEET_COLUMNS_MIN

    @classmethod
    async def of(cls, bus: Bus, table: Element) -> "_Grid":
        counts = [bus.ask(table.address, each) for each in (atspi.ROW_COUNT, atspi.COLUMN_COUNT)]
        return cls(bus, table, *await bus.gather(counts))

    async def read(self, rows: range, columns_min: int = 0) -> list[list[_Content]]:
        """A sheet is read to the right until a block of columns is empty."""
        found: list[list[_Content]] = [[] for _ in rows]
        step = BLOCK_COLUMNS if self.is_sheet else COLUMNS_MAX
        for left in range(0, min(self.columns, COLUMNS_MAX), step):
            columns = range(left, min(left + step, self.columns))
            contents = await self.contents([(row, column) for row in rows for column in columns])
            for index, cells in enumerate(found):
                cells += contents[index * len(columns) : (index + 1) * len(columns)]
            if columns.stop >= columns_min and not any(content.text for content in contents):
                break
        return found

    async def contents(self, positions: list[tuple[int, int]]) -> list[_Content]:
        bus = self.bus
        cells = await bus.gather([bus.ask(self.table.address, atspi.GET_CELL, *each) for each in positions])
        pairs = list(zip(cells, await self._texts(cells), strict=True))
        # An empty cell of a sheet has no state worth a round trip.
        asked = {cell: bus.ask(cell, atspi.GET_STATE) for cell, text in pairs if text or not self.is_sheet}
        await bus.gather()
        return [_Content(text, atspi.state_bits(asked[cell].value) if cell in asked else 0) for cell, text in pairs]

    async def _texts(self, cells: list[Address], may_descend: bool = True) -> list[str]:
        bus = self.bus
        if self.is_sheet:
            asked = [bus.ask(cell, atspi.GET_TEXT, 0, -1) for cell in cells]
        else:
            asked = [bus.ask(cell, atspi.NAME) for cell in cells]
        texts: list[str] = await bus.gather(asked)
        if may_descend and not self.is_sheet:  # a cell with an icon keeps its text in a child
            parts = {index: bus.ask(cells[index], atspi.GET_CHILDREN) for index, text in enumerate(texts) if not text}
            await bus.gather()
            inner = iter(await self._texts([part for each in parts.values() for part in each.value], False))
            for index, each in parts.items():
                texts[index] = " ".join({next(inner): None for _ in each.value}).strip()
        return texts

    async def visible_span(self) -> tuple[range, int]:
        """The rows on the screen, and the number of columns up to the last one there."""
        bus, table = self.bus, self.table
        if self.rows <= VISIBLE_ROWS_MAX:
            return range(self.rows), 0
        mode = table.application.coordinates
        x, y, width, height = await bus.call(table.address, atspi.GET_EXTENTS, mode)
        # Its edges may be a header or a scroll bar, so each is tried at several depths.
        points = [(x + 8, edge) for inset in (2, 16, 32, 48) for edge in (y + inset, y + height - inset)]
        points.append((x + width - 20, y + height // 2))
        hits = await bus.gather([bus.ask(table.address, atspi.GET_AT_POINT, *point, mode) for point in points])
        indexes = [bus.ask(hit, atspi.GET_INDEX) for hit in hits]
        positions = await bus.gather([bus.ask(hit, atspi.CELL_POSITION) for hit in hits])
        rows = [position[0] for position in positions if position]
        if not rows:
            asked = [bus.ask(table.address, atspi.GET_ROW_AT_INDEX, each.value) for each in indexes if each.value >= 0]
            rows = await bus.gather(asked)
        rows = [row for row in rows if 0 <= row < self.rows] or [0, VISIBLE_ROWS_MAX]
        columns = positions[-1][1] + 1 if positions[-1] else 0
        first = max(0, min(rows) - (not self.is_sheet))  # a header can hide the first row from these probes
        return range(first, min(max(rows) + 1, first + VISIBLE_ROWS_MAX)), columns

    async def column_headers(self) -> list[Node]:
        if self.is_sheet:
            return []
        asked = [self.bus.ask(self.table.address, atspi.GET_COLUMN_HEADER, column) for column in range(self.columns)]
        names = await self._texts(await self.bus.gather(asked), False)
        cells = [Cell(self.table, HEADER_ROW, column, name) for column, name in enumerate(names) if name]
        return [Node((self.table.address, HEADER_ROW, at.column), "columnheader", at.text, handle=at) for at in cells]

    async def row_nodes(self, rows: range, columns_min: int = 0) -> list[Node]:
        """Without a sheet's empty rows."""
        nodes = map(self._row_node, rows, await self.read(rows, columns_min))
        return [node for node in nodes if node.name or not self.is_sheet]

    def _row_node(self, row: int, cells: list[_Content]) -> Node:
        texts = [cell.text for cell in cells]
        while self.is_sheet and texts and not texts[-1]:
            texts.pop()
        column = next((index for index, text in enumerate(texts) if text), 0)
        state = 0
        for cell in cells:
            state |= cell.state
        states = (f"row={row + 1}",) * (self.is_sheet or self.rows > VISIBLE_ROWS_MAX) + _states(state)
        states += (f"columns={COLUMNS_MAX}+",) * (len(texts) >= COLUMNS_MAX)
        handle = Cell(self.table, row, column, texts[column] if texts else "")
        return Node((self.table.address, row), "row", " | ".join(texts), states=states, handle=handle)


def _states(state: int) -> tuple[str, ...]:
    flags = {
        "checked": state & atspi.CHECKED,
        "selected": state & atspi.SELECTED,
        "expanded": state & atspi.EXPANDED,
        "collapsed": state & atspi.EXPANDABLE and not state & atspi.EXPANDED,
    }
    return tuple(name for name, holds in flags.items() if holds)


async def visible(bus: Bus, table: Element) -> list[Node]:
    grid = await _Grid.of(bus, table)
    rows, columns = await grid.visible_span()
    states: tuple[str, ...] = () if grid.is_sheet else (f"rows={grid.rows}",)
    if len(rows) < grid.rows:
        states += (f"showing={rows.start + 1}-{rows.stop}",)
    node = Node(table.address, "table", table.name or table.label or "", states=states, handle=table)
    return [node, *await grid.column_headers(), *await grid.row_nodes(rows, columns)]


async def all_rows(bus: Bus, table: Element, first: int) -> AsyncIterator[Node | Item]:
    grid = await _Grid.of(bus, table)
    if first >= grid.rows:
        yield Text(f"The table has {grid.rows} rows.")
    for header in await grid.column_headers():
        yield header
    for top in range(first, grid.rows, BLOCK_ROWS):
        rows = range(top, min(top + BLOCK_ROWS, grid.rows))
        if not (nodes := await grid.row_nodes(rows)):
            yield Omission(
                f"rows {top + 1} to {rows.stop} are empty, so reading stopped; row= starts further down. "
                f"Cells beyond {BLOCK_COLUMNS} or more empty columns may be left out."
            )
            return
        for node in nodes:
            yield node


async def cells_of(bus: Bus, at: Cell) -> AsyncIterator[Node]:
    grid = await _Grid.of(bus, at.table)
    (cells,) = await grid.read(range(at.row, at.row + 1), at.column + 1)
    for column, cell in enumerate(cells):
        name = f"{_letters(column)}{at.row + 1}" if grid.is_sheet else f"column {column + 1}"
        handle = Cell(at.table, at.row, column, cell.text)
        value = shortened(cell.text, VALUE_CHARS_MAX)
        yield Node((at.table.address, at.row, column), "cell", name, value, _states(cell.state), handle)


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


async def element_at(bus: Bus, at: Cell) -> Element:
    grid = await _Grid.of(bus, at.table)
    if at.row == HEADER_ROW:
        address = await bus.call(at.table.address, atspi.GET_COLUMN_HEADER, at.column)
    elif at.row >= grid.rows or (await grid.contents([(at.row, at.column)]))[0].text != at.text:
        raise stale("That row has changed since it was read.")
    else:
        address = await bus.call(at.table.address, atspi.GET_CELL, at.row, at.column)
    element = Element(at.table.application, address)
    element.parent = at.table
    await refresh(bus, [element])
    return element
