// The page's one connection to Reins.

import { toast } from "./dom.mjs";

const awaited = new Map();
let socket;
let lastId = 0;

/** The token leaves the address bar at once, and stays with this tab so that a reload works. */
function takeToken() {
  const given = location.hash.slice(1);
  history.replaceState(null, "", "/");
  try {
    if (given) sessionStorage.setItem("token", given);
    return sessionStorage.getItem("token") ?? "";
  } catch {
    return given; // the browser blocks storage
  }
}

export function connect(onView, onClose) {
  const token = takeToken();
  socket = new WebSocket(`ws://${location.host}/live`);
  socket.onopen = () => socket.send(token);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (message.status) return onView(message);
    const { resolve, reject } = awaited.get(message.id);
    awaited.delete(message.id);
    return "error" in message ? reject(new Error(message.error)) : resolve(message.ok);
  };
  socket.onclose = ({ code }) => onClose(code);
}

export function ask(type, fields = {}) {
  return new Promise((resolve, reject) => {
    awaited.set(++lastId, { resolve, reject });
    socket.send(JSON.stringify({ id: lastId, request: { type, ...fields } }));
  });
}

export const askBrowser = (session, type, fields) => ask("ToBrowser", { session, request: { type, ...fields } });

/** Send one of the person's commands, show its answer, and say whether it worked. */
export async function command(type, fields) {
  try {
    toast(await ask(type, fields));
    return true;
  } catch (error) {
    toast(error.message, true);
    return false;
  }
}
