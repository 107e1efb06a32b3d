"""The private browser's switches and preferences: it tells its maker nothing, and keeps nothing that was typed."""

import json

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

PREFERENCES = {
    "alternate_error_pages.enabled": False,  # or a failed load would probe the network
    "autofill.credit_card_enabled": False,
    "autofill.profile_enabled": False,
    "browser.enable_spellchecking": False,
    "credentials_enable_service": False,
    "history.saving_disabled": True,
    "profile.password_manager_leak_detection": False,
    "safebrowsing.enabled": False,  # Chrome would ask Google about pages and downloads
    "search.suggest_enabled": False,
    "spellcheck.dictionaries": [],  # it would download one even with checking off
    "spellcheck.dictionary": "",
    "translate.enabled": False,
}
