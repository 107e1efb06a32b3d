// chrome.debugger, and the places where it does less than CDP.

const CANNOT_ATTACH = "Cannot attach to this target";
const BLANKING_TRIES_MAX = 100;
const BLANKING_PAUSE_MS = 30;

export const isOwnPage = (url) => url?.startsWith(location.origin);

/** Chrome would let the debugger into these, but the popup's page can resume sessions, and no grant covers a file. */
export const isOffLimits = (url) => isOwnPage(url) || url.startsWith("file:");

export async function attach(tabId) {
  if (isOffLimits((await chrome.tabs.get(tabId)).url)) throw new Error("An agent cannot have this page.");
  await chrome.debugger.attach({ tabId }, "1.3");
}

export async function send(tabId, child, method, params) {
  if (method === "Security.enable") {
    throw new Error("Chrome lets only the person accept a bad certificate. Open the page, then call request_takeover.");
  }
  const command = () => chrome.debugger.sendCommand(child ? { tabId, sessionId: child } : { tabId }, method, params);
  try {
    return await command();
  } catch (error) {
    if (!error.message.includes(CANNOT_ATTACH)) throw error;
    if (method === "Page.navigate" && (await leaveWarning(tabId))) return command();
    throw new Error("Chrome shows a warning here that only the person can read. Navigate away, or call request_takeover.");
  }
}

/** On a certificate or safety warning the debugger stays attached, but Chrome refuses its every command. */
async function leaveWarning(tabId) {
  await chrome.tabs.update(tabId, { url: "about:blank" });
  for (let tries = 0; tries < BLANKING_TRIES_MAX; tries++) {
    if (await chrome.debugger.sendCommand({ tabId }, "Page.getFrameTree").catch(() => null)) return true;
    await new Promise((resolve) => setTimeout(resolve, BLANKING_PAUSE_MS));
  }
  return false;
}
