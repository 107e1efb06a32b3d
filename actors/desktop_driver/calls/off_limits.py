"""Applications that the agent may not use, whatever its grants."""

import contextlib
import re
from pathlib import Path

import psutil

from ....protocol.errors import Refusal
from ....protocol.settings import Settings
from ..common.backend import Application, Window


def _any_word(pattern: str) -> re.Pattern[str]:
    """Matches these as whole words of a program name or an id, as in org.mozilla.firefox or firefox-esr."""
    return re.compile(rf"(?<![a-z])({'|'.join(pattern.split())})(?![a-z])")


_BROWSERS = _any_word(
    "arc brave chrome chromium epiphany falkon firefox floorp konqueror librewolf microsoft.edge midori msedge "
    "navigator opera qutebrowser safari vivaldi waterfox zen browser"
)
# Terminals, and launchers that also run a typed command line.
_TERMINALS = _any_word(
    r"\w*terminal\w* \w*term2? \w*rxvt alacritty blackbox console cool.retro foot ghostty guake hyper kgx kitty "
    "konsole ptyxis sakura st tabby terminator terminology tilda tilix warp yakuake "
    "albert appfinder gmrun krunner raycast rofi spotlight ulauncher xfrun4 script.editor"
)
# Where the person approves things: notifications, and the system's own password prompts.
_PROMPTS = _any_word(
    r"reins dunst mako notifyd notification.?(daemon|center) gnome.shell plasmashell \w*polkit\w* policykit "
    r"pinentry gcr.prompter \w*askpass securityagent usernotificationcenter"
)
_ANSWERING_COMMANDS = {"allow", "console", "resume"}


def check_allowed(application: Application, settings: Settings, window: Window | None = None) -> None:
    own_browser = Path(settings.executable_path or "").name.casefold()
    is_browser = "WebBrowser" in application.categories or own_browser in application.aliases
    names = application.aliases if application.command else {application.name.casefold(), *application.aliases}
    # A menu entry that does not say "browser" is believed, as "DB Browser" is none.
    suspects = [name for name in names if not (application.command and name.endswith("browser"))]
    if is_browser or (window and window.is_browser) or any(map(_BROWSERS.search, suspects)):
        raise Refusal("GRANT_DENIED", f"{application.name} is a browser. Use the browser tools for web pages.")
    if any(map(_PROMPTS.search, names)):
        raise Refusal("GRANT_DENIED", f"{application.name} is where the person answers prompts, so it is theirs alone.")
    if application.categories & {"TerminalEmulator", "ConsoleOnly"} or any(map(_TERMINALS.search, names)):
        check_terminal(application, settings, window)


def check_terminal(application: Application, settings: Settings, window: Window | None) -> None:
    if not any(map(application.is_called, settings.allowed_terminals)):
        message = f"{application.name} runs command lines, and the setting allowed_terminals does not name it."
        raise Refusal("GRANT_DENIED", message)
    if window:
        _check_no_reins_prompt(application, window)


def _check_no_reins_prompt(application: Application, window: Window) -> None:
    """Even a terminal that the settings name is the person's while they answer Reins in it."""
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(window.pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                words = [Path(word).name for word in child.cmdline()[:4]]
                if "reins" in words and _ANSWERING_COMMANDS & set(words):
                    raise Refusal("GRANT_DENIED", f"{application.name} shows a prompt of Reins, so it is the person's.")
