"""Requests to the decision model, and the check of every answer."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, NamedTuple

import msgspec

from .....protocol.tools.jev import KEY_VARIABLE, missing_setup
from .....protocol.urls import address_of, origin_of
from .record import Record
from .task import End, failure

DEFAULT_MODEL = "jev-1.13.0"  # pinned, because the thresholds belong to one model
DEFAULT_URL = "https://api.typesafe.ai"
REQUEST_TIMEOUT_S = 20
SUM_TOLERANCE = 0.05
BYTES_PER_TOKEN = 2.2  # a little under what pages of records take, so a budget is not overrun
ERROR_CHARS_MAX = 300
_PROXY_VARIABLES = ("HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "https_proxy", "all_proxy", "no_proxy")
_TRUST_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR")

Question = dict[str, Any]
Ranking = list[tuple[str, float]]  # a choice's options, the chosen one first


class Request(NamedTuple):
    state: dict[str, Any]
    questions: dict[str, Question]

    @property
    def size(self) -> int:
        return len(msgspec.json.encode(self))

    @property
    def estimated_tokens(self) -> int:
        return round(self.size / BYTES_PER_TOKEN)


class Answers(NamedTuple):
    choices: dict[str, Ranking]
    nouls: dict[str, float]


def _prepare_connection(environ: Mapping[str, str]) -> str:
    """Returns the model's address, once it is checked and the client's proxy and certificates are in place."""
    url = environ.get("TYPESAFE_BASE_URL", "").strip() or DEFAULT_URL
    origin = origin_of(url)
    is_loopback = origin and (origin.host == "localhost" or getattr(address_of(origin.host), "is_loopback", False))
    if not (url.startswith("https://") and origin) and not (url.startswith("http://") and is_loopback):
        raise failure("API_URL", "TYPESAFE_BASE_URL must be an https address, or an http one on this machine.")
    # The HTTP library takes these from the process, and this process serves only the one client.
    for name in (*_PROXY_VARIABLES, *_TRUST_VARIABLES):
        os.environ.pop(name, None)
        if name in environ and not (is_loopback and name in _PROXY_VARIABLES):
            os.environ[name] = environ[name]
    return url


class Model:
    """Lasts as long as the front, so that runs share a connection."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        if missing := missing_setup(environ, has_sdk=bool(find_spec("typesafe_sdk"))):
            raise failure(next(iter(missing)), " ".join(missing.values()))
        url = _prepare_connection(environ)
        from typesafe_sdk import AsyncTypeSafeClient, RetryPolicy, TypeSafeError

        self._key = environ[KEY_VARIABLE].strip()
        try:
            self._client = AsyncTypeSafeClient(
                api_key=environ[KEY_VARIABLE],
                base_url=url,
                model=environ.get("TYPESAFE_DEFAULT_MODEL", "").strip() or DEFAULT_MODEL,
                timeout=REQUEST_TIMEOUT_S,
                retry=RetryPolicy(api_timeout_error=False, timeout=REQUEST_TIMEOUT_S),
            )
        except TypeSafeError as error:
            raise failure("NO_KEY", f"{KEY_VARIABLE} is not usable: {error}") from None
        except (OSError, ValueError, ImportError) as error:
            message = f"The proxy or certificate variables are not usable: {type(error).__name__}."
            raise failure("API_URL", message) from None

    async def ask(self, request: Request, record: Record) -> Answers:
        from typesafe_sdk import TypeSafeAPIResponseValidationError, TypeSafeError

        record.requests += 1
        tokens = None
        try:
            response = await self._client.system_one(request.state, request.questions)  # type: ignore[arg-type]
            if (response.usage.input_tokens or 0) < 0:
                raise failure("BAD_USAGE", "The decision model reported a negative number of tokens.")
            tokens = response.usage.input_tokens
        except TypeSafeAPIResponseValidationError as error:
            code = "BAD_USAGE" if error.field_path.startswith("usage") else "BAD_ANSWER"
            raise failure(code, f"The decision model's reply is malformed at {error.field_path[:80]!r}.") from None
        except TypeSafeError as error:
            advice = f" Check {KEY_VARIABLE}." if getattr(error, "status", 0) in (401, 403) else ""
            cause = str(error).replace(self._key, "***")[:ERROR_CHARS_MAX].rstrip(".")
            raise failure("API_ERROR", f"The decision model did not answer: {cause}.{advice}") from None
        finally:
            record.count_tokens(tokens, request.estimated_tokens)
        return validated(request.questions, response.answers)


def validated(questions: Mapping[str, Question], answers: Mapping[str, Any]) -> Answers:
    """The SDK checks only shapes: it would pass an option that was never offered, or a probability of 3."""
    checked = Answers({}, {})
    for name, question in questions.items():
        answer = answers.get(name)
        if answer is None or answer.type != question["type"]:
            raise _bad(name, "is missing" if answer is None else "is of the wrong type")
        probabilities = answer.probabilities if answer.type == "choice" else {"": answer.noul}
        if not all(0 <= probability <= 1 for probability in probabilities.values()):
            raise _bad(name, "has a probability outside 0 to 1")
        if answer.type == "noul":
            checked.nouls[name] = answer.noul
            continue
        if probabilities.keys() != question["criteria"].keys() or answer.choice not in probabilities:
            raise _bad(name, "does not match the options that were offered")
        if abs(sum(probabilities.values()) - 1) > SUM_TOLERANCE:
            raise _bad(name, "has probabilities that do not add up to 1")
        chosen = answer.choice, probabilities.pop(answer.choice)
        others = sorted(probabilities.items(), key=lambda option: -option[1])
        if others and others[0][1] > chosen[1]:
            raise _bad(name, "chooses an option that is not its most probable one")
        checked.choices[name] = [chosen, *others]
    return checked


def _bad(name: str, problem: str) -> End:
    return failure("BAD_ANSWER", f"The decision model's answer to {name} {problem}, so it was not acted on.")
