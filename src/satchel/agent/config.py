"""The agent's settings, and which model they come to."""

import os
import re
from importlib.util import find_spec
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, structs

from satchel.base import settings
from satchel.base.budget import parse_tokens
from satchel.base.errors import SatchelError

Api = Literal["anthropic", "responses", "chat"]
Permission = Literal["edit", "shell", "fetch", "mcp"]
Tokens = Annotated[int, Meta(gt=0, le=1_000_000_000)]

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY")
# The main model and the one that explores. A compatible server is asked what it serves.
DEFAULT_MODELS = {"anthropic": ("claude-sonnet-5-5", "claude-haiku-5-5"), "responses": ("gpt-6.1-sol", "gpt-6-luna")}
UNKNOWN_WINDOW = 32_768  # for a model that no table knows; an overflow corrects it downwards
COMPACT_AT = 160_000  # by default, however large the window is: long prompts cost more and are followed less well


class Config(Struct, frozen=True):
    api: Api | None = None
    model: str = ""
    cheap_model: str = ""  # writes summaries and explores
    budget: Tokens | str | None = None  # tokens a request; by default what the model takes
    autocompact: Tokens | str | None = None  # the fill at which to compact, or "off"
    idle_compact: bool = False
    provider_context: Literal["off", "edit", "compact"] = "off"
    cache: Literal["5m", "1h"] = "5m"
    max_output: Annotated[int, Meta(gt=0, le=10_000_000)] = 32_000
    max_turns: Annotated[int, Meta(gt=0, le=1_000_000)] = 500  # model requests for one prompt
    max_cost: Annotated[float, Meta(gt=0, le=1_000_000)] | None = None  # US dollars
    allow: tuple[Permission, ...] = ()
    domains: tuple[str, ...] = ()  # fetched without asking
    private_hosts: tuple[str, ...] = ()  # fetched although their address is not public


def variable(name: str) -> str | None:
    """Without the white space that an env file saved on Windows leaves around it."""
    value = os.environ.get(name, "").strip()
    if name in KEYS and not (value.isascii() and value.isprintable()):
        raise SatchelError(f"{name} holds a character that no key has. Copy it again.")
    return value or None


def base_url(name: str) -> str | None:
    url = variable(name)
    if url and not re.fullmatch(r"(?i)https?://([^\s/@]+@)?([\w.-]+|\[[\da-f:.]+])(:\d{1,5})?(/\S*)?", url):
        raise SatchelError(f"{name} is not a web address. Write it as http://HOST:PORT/PATH.")
    return url


def load_config(**overrides: object) -> Config:
    """The user's own settings. A repository's never count: they could switch approvals off or spend a key."""
    if os.name != "posix":
        raise SatchelError("The agent needs a POSIX system for its process groups. On Windows, run it in WSL.")
    config = settings.load("agent", Config, None)
    if (api := variable("SATCHEL_API")) and api not in get_args(Api):
        raise SatchelError(f"SATCHEL_API is {api!r}. Choose from {', '.join(get_args(Api))}.")
    for changes in ({"api": api, "model": variable("SATCHEL_MODEL")}, overrides):
        config = structs.replace(config, **{name: value for name, value in changes.items() if value})
    return config


def choose_api(config: Config) -> Api:
    """The API that the settings name, or else the one that the SDKs' own variables point at."""
    url = base_url("OPENAI_BASE_URL")
    compatible = url is not None and not re.match(r"https://([\w-]+\.)?api\.openai\.com(/|$)", url)
    has_anthropic = any(map(variable, KEYS[:2]))
    has_openai = compatible or bool(variable("OPENAI_API_KEY"))
    if config.api and not (has_anthropic if config.api == "anthropic" else has_openai):
        needed = "ANTHROPIC_API_KEY" if config.api == "anthropic" else "OPENAI_API_KEY or OPENAI_BASE_URL"
        raise SatchelError(f"The {config.api} API has no key. Set {needed}.")
    if not (has_anthropic or has_openai):
        raise SatchelError(
            "No model is set. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or OPENAI_BASE_URL for a local server."
        )
    if has_anthropic and (not has_openai or not config.model or config.model.startswith("claude")):
        return config.api or "anthropic"
    return config.api or ("chat" if compatible else "responses")


def has_model() -> bool:
    """Whether a model is set and its SDK installed. It asks nothing of the network."""
    try:
        return find_spec("anthropic" if choose_api(load_config()) == "anthropic" else "openai") is not None
    except SatchelError:
        return False


def parse_threshold(value: int | str) -> int | None:
    """A fill in tokens, or None for "off"."""
    return None if str(value).strip().lower() == "off" else parse_tokens(str(value))


def shell_environment() -> dict[str, str]:
    """Ours, without the model keys: the output of any command may be sent on, and logged."""
    return {name: value for name, value in os.environ.items() if name not in KEYS}


def request_budget(config: Config, window: int | None) -> int:
    """The most that one request may hold: the model's window, less room for its reply."""
    if config.budget is not None:
        return parse_tokens(str(config.budget))
    window = window or UNKNOWN_WINDOW
    return window - min(config.max_output, window // 4)


def window_budget() -> int:
    """The fill that the agent works within, with the user's model and settings."""
    from satchel.gauge.cost.prices import Prices

    config = load_config()
    model = config.model or DEFAULT_MODELS.get(choose_api(config), ("",))[0]
    return min(request_budget(config, Prices().window(model)), COMPACT_AT)
