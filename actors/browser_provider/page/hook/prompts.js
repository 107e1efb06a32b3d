// The browser's own prompts. The agent can neither see nor answer one, and some block the page. While it drives, each
// is declined as a person would dismiss it, and named. The names are the keys of the provider's PROMPTS.
import { NativePromise, afterPage, listen, listenFirst, onCommand, prototypeOf, sendEvent, setTimer, then,
  wrap } from "./base.js";
import { isAgentDriving } from "./input.js";

const PAGE_SCHEMES = /^(https?|about|blob|data|javascript|file|chrome[\w-]*):/;

const rejection = (name) => () => NativePromise.reject(new DOMException("The prompt was dismissed.", name));
/** @type {Function} */
const denied = rejection("NotAllowedError");
const aborted = rejection("AbortError");
const answersDenied = () => NativePromise.resolve("denied");

/** `asks` says whether a call with these arguments would show the prompt. Without it, every call does. */
function decline(prompt, owner, methods, answer = denied, asks = null) {
  wrap(owner, methods, (native, self, values) => {
    if (!isAgentDriving() || (asks && !asks(...values))) return Reflect.apply(native, self, values);
    sendEvent("prompt", prompt);
    return answer(...values);
  });
}

async function wouldAsk(permissions) {
  const states = await NativePromise.allSettled(permissions.map((name) => navigator.permissions.query({ name })));
  return states.some((one) => one.status === "fulfilled" && one.value?.state === "prompt");
}

/** For what the person may have allowed or blocked already. Their answer then stands. */
function declineUnanswered(prompt, owner, methods, permissionsOf, answer = denied) {
  wrap(owner, methods, (native, self, values) => {
    if (!isAgentDriving()) return Reflect.apply(native, self, values);
    return then(wouldAsk(permissionsOf(...values)), (asks) => {
      if (!asks) return Reflect.apply(native, self, values);
      sendEvent("prompt", prompt);
      return answer(...values);
    });
  });
}

// The person's own print dialog stops the page until they close it.
wrap(window, "print", (native, self, values) => {
  sendEvent("printing", true);
  try {
    return Reflect.apply(native, self, values);
  } finally {
    sendEvent("printing", false);
  }
});
decline("print", window, "print", () => undefined);
decline("print", Document.prototype, "execCommand", () => false, (command) => /^print$/i.test(command));

// A conditional request only offers passkeys in a field's suggestions.
const asksForCredential = (options) => !!options && !/^(conditional|silent)$/.test(options.mediation);
const signsIn = (options) => asksForCredential(options) && !!(options.publicKey ?? options.identity ?? options.digital);
// One that the person leaves open ends when they hand back.
let handingBack = null;
onCommand("held", (held) => {
  if (held) return;
  handingBack?.abort();
  handingBack = null;
});
wrap(prototypeOf("CredentialsContainer"), "get create", (native, self, [options]) => {
  if (!signsIn(options)) return Reflect.apply(native, self, [options]);
  const signals = [options.signal, (handingBack ??= new AbortController()).signal].filter(Boolean);
  return Reflect.apply(native, self, [{ ...options, signal: AbortSignal.any(signals) }]);
});
decline("passkey", prototypeOf("CredentialsContainer"), "get create", denied, signsIn);

decline("file", window, "showOpenFilePicker showSaveFilePicker showDirectoryPicker", aborted);
decline("share", Navigator.prototype, "share", aborted);
decline("payment", prototypeOf("PaymentRequest"), "show", aborted);
decline("screen", prototypeOf("MediaDevices"), "getDisplayMedia");
decline("screen", prototypeOf("EyeDropper"), "open", aborted);
for (const kind of ["Bluetooth", "HID", "Serial", "USB"])
  decline("device", prototypeOf(kind), "requestDevice requestPort", rejection("NotFoundError"));

const hasNoAnswer = () => window.Notification?.permission === "default";
const dismissed = (callback) => (setTimer(() => callback?.("default")), NativePromise.resolve("default"));
decline("notifications", window.Notification, "requestPermission", dismissed, hasNoAnswer);
decline("notifications", prototypeOf("PushManager"), "subscribe", denied, hasNoAnswer);

const mediaIn = (wanted) => [wanted?.video && "camera", wanted?.audio && "microphone"].filter(Boolean);
declineUnanswered("camera", prototypeOf("MediaDevices"), "getUserMedia", mediaIn);
declineUnanswered("device", Navigator.prototype, "requestMIDIAccess", () => ["midi"]);
declineUnanswered("permission", window, "queryLocalFonts", () => ["local-fonts"]);
declineUnanswered("permission", window, "getScreenDetails", () => ["window-management"]);
declineUnanswered("permission", window.IdleDetector, "requestPermission", () => ["idle-detection"], answersDenied);

const LOCATION_ERROR_CODES = { PERMISSION_DENIED: 1, POSITION_UNAVAILABLE: 2, TIMEOUT: 3 };
const NO_LOCATION = { code: 1, message: "User denied Geolocation", ...LOCATION_ERROR_CODES };
const noLocation = (_, onError) => void setTimer(() => onError?.(NO_LOCATION));
const geolocation = prototypeOf("Geolocation");
declineUnanswered("location", geolocation, "getCurrentPosition watchPosition", () => ["geolocation"], noLocation);
// A watch now begins a moment later, so its id is a stand-in for the real one.
const watches = [];
wrap(geolocation, "watchPosition", (native, self, values) => watches.push(Reflect.apply(native, self, values)));
wrap(geolocation, "clearWatch", (native, self, [id]) => {
  then(NativePromise.resolve(watches[id - 1]), (real) => real && Reflect.apply(native, self, [real]));
});

// Such a link starts another program, or asks whether it may in a dialog over the page.
const isForApplication = (url) =>
  URL.canParse(url, document.baseURI) && !PAGE_SCHEMES.test(new URL(url, document.baseURI).href);
decline("application", window, "open", () => null, (url) => !!url && isForApplication(url));
function declineLink(event) {
  const link = event.composedPath().find((node) => node.localName === "a" && node.href);
  if (!link || !isAgentDriving() || !isForApplication(link.href)) return;
  afterPage(event, () => {
    event.preventDefault();
    sendEvent("prompt", "application");
  });
}
// A link for a new tab is no navigation of this one.
for (const type of ["click", "auxclick"]) listenFirst(type, declineLink);
listen.call(window.navigation ?? window, "navigate", (/** @type {any} */ event) => {
  if (!event.cancelable || !isAgentDriving() || !isForApplication(event.destination.url)) return;
  event.preventDefault();
  sendEvent("prompt", "application");
});

if (settings.hasWindow) {
  decline("display", Element.prototype, "requestFullscreen requestPointerLock");
  decline("display", Element.prototype, "webkitRequestFullscreen webkitRequestFullScreen", () => undefined);
  decline("display", prototypeOf("DocumentPictureInPicture"), "requestWindow");
}
