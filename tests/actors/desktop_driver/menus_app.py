"""A window whose controls open menus and windows, and that logs as form_app.py does: menus_app.py LOG"""

import ctypes
import json
import sys

import gi

gi.require_version("Gtk", "3.0")
gi.require_version("GdkX11", "3.0")
from gi.repository import GdkX11, GLib, Gtk  # noqa: E402


def record(what, value=None):
    with open(sys.argv[1], "a") as log:
        print(json.dumps([what, value]), file=log)


def watched(widget):
    widget.connect("key-press-event", lambda _, event: record("key", event.string) if event.string != "\x1b" else None)
    return widget


def item(label, action=None, submenu=None):
    made = Gtk.MenuItem(label=label, submenu=submenu)
    if not submenu:
        made.connect("activate", lambda _: (record("chosen", label), action and action()))
    return made


def menu(*items):
    made = watched(Gtk.Menu())
    for each in items:
        made.add(each)
    made.show_all()
    return made


def ask():
    dialog = watched(Gtk.MessageDialog(transient_for=window, modal=True, title="Sure?", text="Go on?"))
    dialog.add_buttons("No", 0, "Yes", 1)
    dialog.present()
    record("answer", dialog.run())
    dialog.destroy()


def open_another():
    """It takes the focus whatever the window manager thinks."""
    other = watched(Gtk.Window(title="Another", child=Gtk.Button(label="Close")))
    other.get_child().connect("clicked", lambda _: other.destroy())
    other.connect("map-event", lambda *_: take_focus(other))
    other.show_all()


def take_focus(other):

    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype = ctypes.c_void_p
    display = ctypes.c_void_p(x11.XOpenDisplay(None))
    x11.XSetInputFocus(display, ctypes.c_ulong(GdkX11.X11Window.get_xid(other.get_window())), 2, ctypes.c_ulong(0))
    x11.XCloseDisplay(display)
    record("took the focus")


def fill(shown):
    """As Thunar does, each time that the menu opens."""
    for old in shown.get_children():
        old.destroy()
    openings.append(None)
    for each in (item(f"Opened {len(openings)} times"), item("Rename"), item("More", submenu=menu(item("Deep")))):
        shown.add(each)
        each.show()


GLib.set_prgname("menus")
openings = []
late = watched(Gtk.Menu())
late.connect("show", fill)
bar = Gtk.MenuBar()
bar.add(item("File", submenu=menu(item("Ask", ask), item("New Window", open_another), item("Recent", submenu=menu()))))
bar.add(item("Late", submenu=late))
entry = Gtk.Entry()
entry.get_accessible().set_name("Name")
entry.connect("changed", lambda _: record("name", entry.get_text()))
size = Gtk.ComboBoxText()
size.get_accessible().set_name("Size")
size.append_text("Small")
more = Gtk.MenuButton(label="Options", popup=menu(item("Inspect")))
later = Gtk.Button(label="Later")
later.connect("clicked", lambda _: GLib.timeout_add(900, open_another))
column = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
for widget in (bar, entry, size, more, later):
    column.add(widget)
window = watched(Gtk.Window(title="Menus", default_width=300, child=column))
window.show_all()
Gtk.main()
