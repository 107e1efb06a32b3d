"""A loopback stand-in for TypeSafe's API. It enforces the documented rules, and decides only from the request.

It is no model: it matches words. A goal is made of these sentences, and a value goes to each field whose name holds
the value's name.

    Click "Open".    Click "Open" for "Record 7".    Press Enter.    Scroll down.    Wait.
    Choose "Norway" in "Country".    Tick "Terms".    Untick "News".    Expect "Saved".    Beware "Go".
"""

import json
import math
import re

from .site import Site

KEY = "test-key-4711"
PATH = "/v1/systemone"
MODELS = ("jev-1.13.0", "jev-latest")
OPTIONS_MAX = 255
REQUEST_TOKENS_MAX = 64_000
STATE_AND_QUESTION_TOKENS_MAX = 32_000
BYTES_PER_TOKEN = 2.3  # as reported for the live model on a page of records


def tokens(value):
    return math.ceil(len(json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()) / BYTES_PER_TOKEN)


def violation(body):
    if set(body) != {"model", "state", "questions"} or not isinstance(body["state"], str | dict | list):
        return "the body needs model, state and questions"
    if body["model"] not in MODELS or not body["questions"]:
        return "unknown model, or no question"
    for name, question in body["questions"].items():
        criteria = question.get("criteria")
        if set(question) - {"type", "instructions", "criteria"} or question.get("type") not in ("choice", "noul"):
            return f"{name} is not a question"
        if question["type"] == "choice" and not (isinstance(criteria, dict) and 1 <= len(criteria) <= OPTIONS_MAX):
            return f"{name} needs 1 to {OPTIONS_MAX} options"
    if tokens(body) > REQUEST_TOKENS_MAX:
        return "too many tokens"
    if tokens(body["state"]) + max(map(tokens, body["questions"].values())) > STATE_AND_QUESTION_TOKENS_MAX:
        return "the state and the largest question have too many tokens"
    return None


def choice(options, winners):
    """The winners share 0.96, so two that match equally well are a low probability."""
    rest = [option for option in options if option not in winners]
    odds = dict.fromkeys(winners, (0.96 if rest else 1) / len(winners)) | {option: 0.04 / len(rest) for option in rest}
    return {"type": "choice", "choice": winners[0], "probabilities": odds, "confidence": 0.5}


class Reader:
    """Answers each question from the state alone: like the model, it sees neither names nor other questions."""

    def __init__(self, state):
        self.goal, self.values, self.page = state["goal"], state["values"], state["page"]
        self.lines = {found[1]: at for at, line in enumerate(self.page) if (found := re.search(r"\[ref=(\w+)", line))}
        steps = re.findall(r'(Click|Press Enter|Scroll down|Wait)(?: "([^"]*)")?(?: for "([^"]*)")?\.', self.goal)
        position = 0
        for action in state["last_actions"]:
            if "(failed" not in action:
                later = (at for at in range(position, len(steps)) if self._is(steps[at], action))
                position = next(later, position - 1) + 1
        self.step = steps[min(position, len(steps) - 1)] if steps else ("Stop", "", "")

    @staticmethod
    def _is(step, action):
        verb = {"Click": "click", "Press Enter": "enter", "Scroll down": "scroll_down", "Wait": "wait"}[step[0]]
        return action.startswith(verb) and (not step[1] or f'"{step[1]}"' in action)

    def answer(self, question):
        asked, options = question["instructions"], question.get("criteria")
        if question["type"] == "noul":
            return {"type": "noul", "noul": 0.97 if self._holds(asked) else 0.03}
        if "next action" in asked:
            return choice(options, [self._action(options)])
        if "clicked" in asked:
            return choice(options, [ref for ref in options if ref != "none" and self._is_wanted(ref)] or ["none"])
        wanted = self._setting(self.page[self.lines[re.search(r"\[ref=(\w+)", asked)[1]]])
        matches = [option for option, meaning in options.items() if wanted and wanted in (option, meaning)]
        return choice(options, matches or ["none"])

    def _holds(self, asked):
        text = "\n".join(self.page)
        if "been reached" in asked:
            return any(wanted in text for wanted in re.findall(r'Expect "([^"]*)"', self.goal))
        return "CAPTCHA" in text if "blocked" in asked else f'Beware "{self.step[1]}"' in self.goal

    def _action(self, options):
        action = {"Press Enter": "enter"}.get(self.step[0], self.step[0].lower().replace(" ", "_"))
        action = "type" if "type" in options and any(map(self._setting, self.page)) else action
        return action if action in options else "stop"

    def _is_wanted(self, ref):
        _, name, owner = self.step
        at = self.lines[ref]
        before = next((line for line in reversed(self.page[:at]) if "[ref=" not in line), "")
        return f'"{name}"' in self.page[at] and owner in before

    def _setting(self, line):
        """The option or the description that this field still needs."""
        found = re.match(r'(\w+) "([^"]*)" \[ref=\w+\](?: = "([^"]*)")?(.*)', line)
        if not found or "disabled" in found[4]:
            return None
        role, name, value, states = found.groups("")
        if role in ("checkbox", "radio", "switch"):
            verb, option = ("Untick", "uncheck") if " checked" in states else ("Tick", "check")
            return option if f'{verb} "{name}"' in self.goal else None
        if chosen := re.search(rf'Choose "([^"]*)" in "{re.escape(name)}"', self.goal):
            return f'option "{chosen[1]}"' if value != chosen[1] else None
        if role in ("textbox", "searchbox", "spinbutton"):
            for key, wanted in self.values.items():
                is_set = value == wanted or (value and (wanted == "***" or wanted.startswith("{{")))
                if key.lower() in name.lower() and not is_set:
                    return key
        return None


class DecisionModel:
    """`tamper(reply)` may change a reply in place, wait, or return (status, headers, body) instead."""

    def __init__(self):
        self._site = Site()
        self._site.routes[PATH] = self._respond
        self.environ = {"TYPESAFE_API_KEY": KEY, "TYPESAFE_BASE_URL": self._site.url("")}
        self.reset()

    def reset(self):
        self.bodies = []
        self.violations = []
        self.tamper = lambda reply: None

    def close(self):
        self._site.close()

    @property
    def requests(self):
        return [json.loads(body) for body in self.bodies]

    @property
    def heard(self):
        return b"\n".join(self.bodies).decode()

    def _respond(self, request):
        if request.method != "POST" or request.headers.get("Authorization") != f"Bearer {KEY}":
            return error(401, f"invalid API key in {request.headers.get('Authorization')}")
        content = request.body
        if request.headers.get("Content-Encoding") == "zstd":
            from compression.zstd import decompress

            content = decompress(content)
        self.bodies.append(content)
        body = json.loads(content)
        if problem := violation(body):
            self.violations.append(problem)
            return error(422, problem)
        reader = Reader(body["state"])
        answers = {name: reader.answer(question) for name, question in body["questions"].items()}
        usage = {"input_tokens": tokens(body), "output_tokens": len(answers)}
        reply = {"model": body["model"], "answers": answers, "usage": usage}
        return self.tamper(reply) or (200, {"Content-Type": "application/json"}, json.dumps(reply))


def error(status, message, **headers):
    return status, {"Content-Type": "application/json"} | headers, json.dumps({"error": message})
