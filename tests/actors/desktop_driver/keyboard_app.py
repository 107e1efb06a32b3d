"""Types as hardware does, on Xvfb's own keyboard and even while the server is grabbed: keyboard_app.py DELAY_MS TEXT

Each key is pressed before the last is released, as fast typists do.
"""

import ctypes
import sys
import time

x11, xi, xtest = map(ctypes.CDLL, ("libX11.so.6", "libXi.so.6", "libXtst.so.6"))
x11.XOpenDisplay.restype = xi.XOpenDevice.restype = ctypes.c_void_p
XVFB_KEYBOARD, SHIFT = 7, 0xFFE1
display = ctypes.c_void_p(x11.XOpenDisplay(None))
device = ctypes.c_void_p(xi.XOpenDevice(display, ctypes.c_ulong(XVFB_KEYBOARD)))
xtest.XTestGrabControl(display, True)
# Looked up first, because the layout changes to this keyboard's with its first key.
keysyms = (SHIFT, *map(ord, sys.argv[2].lower()))
codes = {keysym: x11.XKeysymToKeycode(display, ctypes.c_ulong(keysym)) & 0xFF for keysym in keysyms}


def send(keysym, is_down):
    xtest.XTestFakeDeviceKeyEvent(display, device, codes[keysym], is_down, None, 0, ctypes.c_ulong(0))
    x11.XSync(display, False)
    time.sleep(int(sys.argv[1]) / 3000)


down = None
for character in sys.argv[2]:
    keysym = ord(character.lower())
    if down == keysym:
        send(down, False)
    send(SHIFT, character.isupper())
    send(keysym, True)
    if down not in (None, keysym):
        send(down, False)
    down = keysym
send(down, False)
send(SHIFT, False)
