"""A window that changes by itself on SIGUSR1, and logs as form_app.py does: changing_app.py LOG"""

import json
import signal
import sys

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk  # noqa: E402


def record(what, value=None):
    with open(sys.argv[1], "a") as log:
        print(json.dumps([what, value]), file=log)


def change():
    start.set_label("Erase")
    resend.set_label("Resend in 9 s")
    notes.get_buffer().set_text("First. Theirs.")
    record("changed")


GLib.set_prgname("changing")
paste, start, resend = buttons = [Gtk.Button(label=label) for label in ("Paste", "Start", "Resend in 10 s")]
for button in buttons:
    button.connect("clicked", lambda clicked: record("clicked", clicked.get_label()))
notes = Gtk.TextView(height_request=40)
notes.get_buffer().set_text("First.")
notes.get_buffer().connect("changed", lambda buffer: record("notes", buffer.props.text))
column = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
for widget in (*buttons, notes):
    column.add(widget)
Gtk.Window(title="Changing", default_width=300, child=column).show_all()
GLib.unix_signal_add(GLib.PRIORITY_DEFAULT, signal.SIGUSR1, change)
Gtk.main()
