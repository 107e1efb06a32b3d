"""Every wait and deadline of the provider, in seconds. They are read when used, so a test can set them."""

# Starting and ending
LAUNCH_S = 30
REMOTE_CONNECT_S = 15
LINK_CONNECT_S = 10
LINKED_TABS_S = 2  # for the tabs of the person's browser; a frozen one joins when it answers
NEW_PAGE_S = 5
PAGE_POLL_S = 0.005  # for a page that is about to be announced
CLOSE_S = 2
PROFILE_RELEASE_S = 3  # a session that has just ended is still closing its browser
LOGIN_SAVE_EVERY_S = 1
LOGIN_SAVE_S = 1
NO_COOKIES_RECHECK_S = 0.2  # a browser that is closing may list none

# Actions and reading
SETTLE_S = 2
NAVIGATION_S = 15
NAVIGATION_START_S = 0.5  # a navigation that the page asked for has begun by then, or never will
LOAD_MIN_S = 0.2  # with less of the call left, no navigation is started
LOADING_S = 5  # for a page that is on its way when a call comes
ERROR_PAGE_S = 5
EXPECT_S = 10
FRAME_ANSWER_S = 2
EARLY_ANSWER_KEPT_S = 0.1
POLL_S = 0.05
REPLY_RESERVE_S = 0.5  # of the call's time, kept for reading the page
LABEL_REMOVAL_S = 1
SCRIPT_S = 15
REQUEST_S = 30
RESPONSE_BODY_S = 5
KEYRING_READ_S = 3  # for a secret that is read only to be redacted

# Files and prompts
CHOOSER_OPENING_S = 2
CHOOSER_KEPT_S = 6  # a page may open one for 5 s after a click; later ones are the person's
DOWNLOAD_ANNOUNCED_S = 0.3  # the browser names a download this soon after it has given up the navigation
DOWNLOAD_FIRST_BYTE_S = 2
DOWNLOAD_START_S = 5
DOWNLOAD_END_S = 25
DIALOG_CAUSE_S = 1  # the page says whether input opened a dialog, but that can arrive after the dialog
PRINT_CLOSE_S = 10
PRINT_CLOSE_EVERY_S = 0.25

# Hangs and crashes
HANG_S = 10  # a page that answers nothing for this long is stuck; less if the call's own limit is near
PING_EVERY_S = 0.25
REVIVE_S = 1  # for a page to answer once its script has been stopped
LOSS_EVENT_S = 0.15  # a call can fail just before the event that says why
LOSS_EVENT_MAX_S = 5  # once it is certain that such an event is on its way
BROWSER_CHECK_EVERY_S = 2

# The network
PATTERN_UPDATE_S = 2
DNS_LOOKUP_S = 20
DNS_PATIENCE_S = 2  # where a name may be for a proxy or a remote browser to resolve
DNS_ANSWER_KEPT_S = 60  # as long as Chromium keeps one
PROXY_HANDSHAKE_S = 600  # it may include the person's answer
NEXT_ADDRESS_S = 0.25  # when one address is silent for so long, the next is tried beside it

# The person's live view
PICTURE_S = 0.5  # a page that is blocked or busy shows its last picture
PICTURE_GIVE_UP_S = 5
PERSON_INPUT_S = 2
TITLES_EVERY_S = 1
