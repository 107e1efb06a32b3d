const js = require("@eslint/js");
const globals = require("globals");

const browser = { ...globals.browser, chrome: "readonly" };
const PAGE = "actors/browser_provider/page";

// The page's modules are linked into one scope, where such a name would hide the browser's own from all of them.
const topLevel = ":matches(Program, ExportNamedDeclaration)";
const globalName = `[id.name=/^(${Object.keys({ ...globals.builtin, ...browser }).join("|")}|settings|reinsTell)$/]`;
const hidesGlobal = {
  selector: `${topLevel} > ${globalName}, ${topLevel} > VariableDeclaration > ${globalName}`,
  message: "A top-level name must not be that of a global.",
};

module.exports = [
  { ignores: [".venv/", ".src/", "dist/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.js", "**/*.mjs"], languageOptions: { globals: browser } },
  { files: ["**/*.cjs", "**/electron/**/*.mjs", "**/electron.mjs"], languageOptions: { globals: globals.node } },
  {
    files: [`${PAGE}/**/*.js`],
    rules: { "max-len": ["error", 120], "no-restricted-syntax": ["error", hidesGlobal], "one-var": ["error", "never"] },
  },
  { files: [`${PAGE}/events.js`], languageOptions: { globals: { reinsTell: "readonly" } } },
  { files: [`${PAGE}/hook/*.js`], languageOptions: { globals: { settings: "readonly" } } },
];
