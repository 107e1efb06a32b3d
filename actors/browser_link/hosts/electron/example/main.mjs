// An app whose sidebar holds the agents' guests. Run it with `npx electron THIS_FOLDER`.
import { fileURLToPath } from "node:url";
import { app, BaseWindow, Menu, WebContentsView } from "electron";
import { ReinsHost } from "../host.mjs";

const OWN_WIDTH_PX = 320;

function start() {
  const window = new BaseWindow({ width: 1600, height: 720, useContentSize: true, title: "Reins sidebar example" });
  const own = new WebContentsView();
  own.webContents.loadFile(fileURLToPath(new URL("index.html", import.meta.url)));
  window.contentView.addChildView(own);

  // The guests lie on top of each other, the newest in front.
  function arrange() {
    const { width, height } = window.getContentBounds();
    for (const view of window.contentView.children) {
      const [x, right] = view === own ? [0, OWN_WIDTH_PX] : [OWN_WIDTH_PX, width];
      view.setBounds({ x, y: 0, width: right - x, height });
    }
  }

  const reins = new ReinsHost({
    name: app.getName(),
    openGuest(options) {
      const view = new WebContentsView(options);
      view.webContents.once("destroyed", () => window.isDestroyed() || window.contentView.removeChildView(view));
      window.contentView.addChildView(view);
      arrange();
      return view.webContents;
    },
  });

  const item = (label, action, id) => ({ label, click: () => reins.command(action, id).catch(console.error) });
  const menuOf = ({ id, client, state, asks }) => ({
    label: `${client} (${state})`,
    submenu: [
      item("Stop", "stop", id),
      item("Take over", "takeover", id),
      item("Resume", "resume", id),
      ...asks.flatMap((ask) => [item(`Allow it to ${ask.wish}`, "allow_once", ask.id), item("Deny", "deny", ask.id)]),
    ],
  });
  let shown = "";
  reins.on("change", () => {
    if (shown === (shown = JSON.stringify([reins.state, reins.sessions]))) return;
    const submenu = [{ label: `Link: ${reins.state}`, enabled: false }, ...reins.sessions.map(menuOf)];
    Menu.setApplicationMenu(Menu.buildFromTemplate([{ role: "fileMenu" }, { label: "Agents", submenu }]));
  });

  window.on("resize", arrange);
  window.on("closed", () => app.quit());
  arrange();
}

app.whenReady().then(start);
