"""A GTK 3 window that logs what happens to it as JSON lines. Run by the system's Python: form_app.py LOG ROWS TITLE"""

import json
import sys
import time

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("Gdk", "3.0")
from gi.repository import Gdk, GLib, Gtk  # noqa: E402

GLib.set_prgname("form")
COLOURS = [(1, 0, 0), (0, 0, 1)]


def record(what, value=None):
    with open(sys.argv[1], "a") as log:
        print(json.dumps([what, value]), file=log)


def add(widget, name=None, **signals):
    if name:
        widget.get_accessible().set_name(name)
    for signal, handler in signals.items():
        widget.connect(signal, handler)
    column.add(widget)
    return widget


def button(label, pressed):
    made = Gtk.Button(label=label)
    made.connect("clicked", lambda _: (record(label), pressed(made)))
    buttons.add(made)
    return made


def paint(_, context):
    context.set_source_rgb(*COLOURS[0])
    context.paint()
    context.set_source_rgb(0, 1, 0)
    context.rectangle(200, 30, 12, 12)
    context.fill()


def point(what):
    def handle(_, event):
        if event.type in (Gdk.EventType.BUTTON_PRESS, Gdk.EventType.BUTTON_RELEASE):
            record(what, [round(event.x), round(event.y), event.button])
            if what == "press" and event.button == 3:
                menu.popup_at_pointer(event)

    return handle


def ask(_):
    dialog = Gtk.MessageDialog(transient_for=window, modal=True, title="Sure?", text="Go on?")
    dialog.add_buttons("No", 0, "Yes", 1)
    record("answer", dialog.run())
    dialog.destroy()


def slowly(_):
    until = time.monotonic() + 0.6
    while time.monotonic() < until:
        pass
    status.set_text("Worked")


window = Gtk.Window(title=sys.argv[3], default_width=500)
column = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
window.add(column)
canvas = Gtk.DrawingArea(height_request=80, events=Gdk.EventMask.ALL_EVENTS_MASK)
add(canvas, "Canvas", draw=paint, button_press_event=point("press"), button_release_event=point("release"))
menu = Gtk.Menu()
item = Gtk.MenuItem(label="Inspect")
item.connect("activate", lambda _: record("Inspect"))
menu.add(item)
menu.show_all()
status = add(Gtk.Label(label='Ready\nbutton "Fake" [ref=e1]'))
add(Gtk.Entry(), "Name", changed=lambda w: record("name", w.get_text()), activate=lambda w: record("submit"))
add(Gtk.Entry(visibility=False, text="hunter2"), "Password", changed=lambda w: record("password", w.get_text()))
add(Gtk.Entry(max_length=3), "Code")
add(Gtk.CheckButton(label="Gift"), toggled=lambda w: record("gift", w.get_active()))
add(Gtk.Scale.new_with_range(0, 0, 10, 1), "Volume", value_changed=lambda w: record("volume", w.get_value()))
size = add(Gtk.ComboBoxText(), "Size", changed=lambda w: record("size", w.get_active_text()))
for text in ("Small", "Medium", "Large"):
    size.append_text(text)
buttons = add(Gtk.Box())
button("Paint", lambda _: (COLOURS.reverse(), canvas.queue_draw(), status.set_text(f"Painted {COLOURS[0]}")))
button("Ask", ask)
button("Vanish", lambda made: made.destroy())
button("Work", slowly)
button("Later", lambda _: GLib.timeout_add(900, lambda: status.set_text("Arrived")))
button("Hang", lambda _: time.sleep(60))
button("Locked", print).set_sensitive(False)
store = Gtk.ListStore(str, str)
for number in range(1, int(sys.argv[2]) + 1):
    store.append([f"Item {number}", str(number * 7)])
table = Gtk.TreeView(model=store)
table.get_accessible().set_name("Stock")
for index, heading in enumerate(("Item", "Count")):
    table.append_column(Gtk.TreeViewColumn(heading, Gtk.CellRendererText(), text=index))
table.connect("row-activated", lambda _, path, __: record("opened", store[path][0]))
table.get_selection().connect("changed", lambda s: record("selected", [store[p][0] for p in s.get_selected_rows()[1]]))
scroller = add(Gtk.ScrolledWindow(height_request=150))
scroller.add(table)
scroller.get_vadjustment().connect("value-changed", lambda adjustment: record("scrolled", adjustment.get_value()))
window.connect("key-press-event", lambda _, event: record("key", Gtk.accelerator_name(event.keyval, event.state)))
window.show_all()
Gtk.main()
