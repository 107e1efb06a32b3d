// The entry module of the hook, which runs in the page's own world before the page's scripts. A page can tamper with
// it, so it is given nothing that the page may not have. Where two modules wrap a function, the later runs first.

import "./input.js";
import "./work.js";
import "./hints.js";
import "./prompts.js";
import "./clipboard.js";
