const js = require("@eslint/js");
const globals = require("globals");

// Scripts that share one scope name what they take and give in `/* global */` and `/* exported */` comments.
module.exports = [
  { ignores: [".venv/", ".src/", "dist/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { files: ["**/*.js"], languageOptions: { sourceType: "script", globals: { ...globals.browser, chrome: "readonly" } } },
  { files: ["**/*.mjs"], languageOptions: { globals: { ...globals.browser, chrome: "readonly" } } },
  { files: ["**/*.cjs", "**/electron/**/*.mjs", "**/electron.mjs"], languageOptions: { globals: globals.node } },
];
