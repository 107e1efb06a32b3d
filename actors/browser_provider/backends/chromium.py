"""The private browser's switches and preferences: it tells its maker nothing, and keeps nothing that was typed."""

import json
from pathlib import Path

# Chromium reads only the last such flag, so the first group repeats what Playwright turns off. The second spares a
# renderer for the address bar's popup (80 MB, and a slower start) and a new frame host for every navigation. The third
# would report forms and pages, or keep notes on them.
_FEATURES_OFF = """
AimEnabled AvoidCorsURLLoaderRestartOnRedirect AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose
HttpsFirstBalancedModeAutoEnable HttpsUpgrades LensOverlay MediaRouter NetworkTimeServiceQuerying OptimizationHints
PaintHolding PreconnectToSearch SuppressFullscreenFromUnfocusedView ThirdPartyStoragePartitioning
msEdgeUpdateLaunchServicesPreferredVersion msForceBrowserSignIn

InitialWebUI PreloadTopChromeWebUI RenderDocument WebUIOmniboxAimPopup WebUIOmniboxPopup WebUIReloadButton

AutofillServerCommunication Glic HistoryEmbeddings PageContentAnnotations SegmentationPlatform
SegmentationPlatformUkmEngine Translate
"""
DISABLE_FEATURES = f"--disable-features={','.join(_FEATURES_OFF.split())}"

NOWHERE = "http://127.0.0.1:1/"  # Chromium refuses this port, so it opens no connection
# Nothing turns these two requests off.
NO_CALLS_HOME = (
    f"--component-updater=url-source={NOWHERE}",
    f"--gaia-config-contents={json.dumps({'urls': {'list_accounts_url': {'url': NOWHERE}}})}",
)
FLAGS = (
    "--enable-aggressive-domstorage-flushing",  # localStorage reaches the disk in 1 s, not in up to 60
    DISABLE_FEATURES,
    *NO_CALLS_HOME,
)

# Playwright starts a browser either with a window, which takes the focus, or without its own flags. So a visible
# browser gets them from here. A test compares them with those of a headless one.
_AS_PLAYWRIGHT = """
allow-pre-commit-input disable-back-forward-cache disable-background-networking disable-background-timer-throttling
disable-backgrounding-occluded-windows disable-breakpad disable-component-extensions-with-background-pages
disable-component-update disable-default-apps disable-dev-shm-usage disable-edgeupdater disable-extensions
disable-field-trial-config disable-hang-monitor disable-infobars disable-ipc-flooding-protection disable-popup-blocking
disable-prompt-on-repost disable-renderer-backgrounding disable-search-engine-choice-screen disable-stack-profiler
disable-sync disable-updater-scheduler do-not-de-elevate edge-skip-compat-layer-relaunch
enable-features=CDPScreenshotNewSurface,SkipListAccountsWithoutGaiaCookies enable-unsafe-swiftshader
force-color-profile=srgb metrics-recording-only no-default-browser-check no-first-run no-service-autorun
optimization-guide-performance-class=8 password-store=basic remote-debugging-pipe
unsafely-disable-devtools-self-xss-warnings use-mock-keychain
"""


def visible_flags(user_data: Path, has_sandbox: bool) -> list[str]:
    flags = [*_AS_PLAYWRIGHT.split(), "no-startup-window", f"user-data-dir={user_data}"]
    return [f"--{flag}" for flag in flags + ["no-sandbox"] * (not has_sandbox)]


PREFERENCES = {
    "alternate_error_pages.enabled": False,  # or a failed load would probe the network
    "autofill.credit_card_enabled": False,
    "autofill.profile_enabled": False,
    "browser.custom_chrome_frame": False,  # the system's title bar shows whose window it is
    "browser.enable_spellchecking": False,
    "credentials_enable_service": False,
    "history.saving_disabled": True,
    "profile.password_manager_leak_detection": False,
    "safebrowsing.enabled": False,  # Chrome would ask Google about pages and downloads
    "search.suggest_enabled": False,
    "signin.allowed_on_next_startup": False,  # or the toolbar would invite the person to sign the browser in
    "spellcheck.dictionaries": [],  # it would download one even with checking off
    "spellcheck.dictionary": "",
    "translate.enabled": False,
}
