"""Inputs that a library controls."""

import json

import pytest

from tests.support.packages import npm
from tests.support.pins import FRAMEWORKS


@pytest.fixture(scope="module")
def modules():
    return npm(*FRAMEWORKS)


@pytest.fixture(autouse=True)
def serve_modules(site, modules):
    site.folders["/npm/"] = modules


async def fill_and_send(agent, pages, page):
    values = {"Name": "Åse", "Day": "2030-01-02", "Level": "7", "Size": "L", "Agree": "true"}
    await agent.ok("fill_form", fields=[{"ref": page.ref(f'"{name}"'), "value": values[name]} for name in values])
    await agent.ok("type", ref=page.ref('"Name"'), text=" Li")
    await agent.ok("click", text="Send")
    await pages.were_told({"Name": "Åse Li", "Day": "2030-01-02", "Level": "7", "Size": "L", "Agree": True})


async def test_react(agent, pages):
    page = await pages.open("""<div id=app></div><script src=/npm/react/umd/react.production.min.js></script>
      <script src=/npm/react-dom/umd/react-dom.production.min.js></script><script>
      const h = React.createElement;
      function App() {
        const [state, set] = React.useState({Name: "x", Day: "", Level: "1", Size: "S", Agree: false});
        const bind = (name, key = "value") => ({"aria-label": name, [key]: state[name],
          onChange: (event) => set({...state, [name]: event.target[key]})});
        return h("div", null, h("input", bind("Name")), h("input", {type: "date", ...bind("Day")}),
          h("input", {type: "range", ...bind("Level")}), h("input", {type: "checkbox", ...bind("Agree", "checked")}),
          h("select", bind("Size"), h("option", null, "S"), h("option", null, "L")),
          h("div", {onClick: () => tell(state)}, "Send"));
      }
      ReactDOM.createRoot($("#app")).render(h(App));</script>""")
    assert 'clickable "Send"' in page.text
    await fill_and_send(agent, pages, page)


async def test_vue(agent, pages):
    page = await pages.open("""<div id=app><input aria-label=Name v-model=s.Name>
      <input aria-label=Day type=date v-model=s.Day><input aria-label=Level type=range v-model=s.Level>
      <select aria-label=Size v-model=s.Size><option>S<option>L</select>
      <input aria-label=Agree type=checkbox v-model=s.Agree><span @click=send>Send</span></div>
      <script src=/npm/vue/dist/vue.global.prod.js></script><script>
      Vue.createApp({data: () => ({s: {Name: "x", Day: "", Level: "1", Size: "S", Agree: false}}),
        methods: {send() { tell(this.s) }}}).mount("#app")</script>""")
    assert 'clickable "Send"' in page.text
    await fill_and_send(agent, pages, page)


async def test_a_masked_input(agent, pages):
    page = await pages.open("""<input aria-label=Phone onkeyup="event.key === 'Enter' && tell(value)">
      <script src=/npm/imask/dist/imask.min.js></script>
      <script>IMask($("input"), {mask: "(000) 000-0000", lazy: false})</script>""")
    await agent.ok("type", ref=page.ref('"Phone"'), text="5551234567", clear=True, submit=True)
    await agent.ok("fill_form", fields=[{"ref": page.ref('"Phone"'), "value": "1112223333"}], submit=True)
    await pages.were_told("(555) 123-4567", "(111) 222-3333")


async def test_codemirror(agent, pages, modules):
    imports = {}
    for manifest in [*modules.glob("*/package.json"), *modules.glob("@*/*/package.json")]:
        package = json.loads(manifest.read_text())
        entry = package.get("module") or package.get("main", "")
        imports[package["name"]] = (
            f"/npm/{package['name']}/{'src/index.js' if 'find-cluster' in package['name'] else entry}"
        )
    page = await pages.open(f"""<script type=importmap>{json.dumps({"imports": imports})}</script><script type=module>
      import {{EditorView, keymap}} from "@codemirror/view";
      import {{defaultKeymap}} from "@codemirror/commands";
      import {{closeBrackets}} from "@codemirror/autocomplete";
      const view = new EditorView({{doc: "old", parent: document.body,
        extensions: [keymap.of(defaultKeymap), closeBrackets()]}});
      $("button").onclick = () => tell(view.state.doc.toString());</script><button>Run</button>""")
    code = "if (a) {\n  b('é');\n\n}"
    typed = await agent.ok("type", ref=page.ref("textbox"), text=code, clear=True)
    assert "differs" not in typed.text
    await agent.ok("type", ref=page.ref("textbox"), text=" // end")
    await agent.ok("click", text="Run")
    await pages.were_told(f"{code} // end")
