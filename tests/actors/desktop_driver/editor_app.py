"""The person's editor, which logs as form_app.py does: editor_app.py LOG"""

import json
import sys

import gi

gi.require_version("Gtk", "3.0")
from gi.repository import GLib, Gtk  # noqa: E402


def record(what, value=None):
    with open(sys.argv[1], "a") as log:
        print(json.dumps([what, value]), file=log)


GLib.set_prgname("editor")
view = Gtk.TextView(wrap_mode=Gtk.WrapMode.CHAR)
view.get_buffer().connect("changed", lambda buffer: record("text", buffer.props.text))
window = Gtk.Window(title="Editor", default_width=400, default_height=300, child=view)
window.connect("focus-out-event", lambda *_: record("blur"))
window.show_all()
Gtk.main()
