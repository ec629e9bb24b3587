"""Reading and writing a message, whichever format it is in."""

from collections.abc import Mapping
from typing import Any

from satchel.window.errors import HistoryError
from satchel.window.formats import bedrock, blocks, gemini
from satchel.window.formats.messages import Count, Format, Json, Message, plain


def is_system(message: Any) -> bool:
    role = message.get("role") if isinstance(message, Mapping) else getattr(message, "role", None)
    return role in ("system", "developer")


def read(data: object, count: Count, name: str) -> Message:
    """`data` is plain, and `name` is what an error calls it."""
    try:
        if not isinstance(data, dict):
            raise ValueError(f"is a {type(data).__name__}, not a dict or an SDK's message")
        return (gemini.read if "parts" in data else bedrock.read if _is_bedrock(data) else blocks.read)(data, count)
    except KeyError as error:
        fault = f"has no {error}"
    except ValueError as error:
        fault = str(error)
    except (TypeError, AttributeError):
        fault = "has a field of the wrong type"
    raise HistoryError(f"{name} {fault}. Pass it as the provider's API takes it.")


def system_message(system: Any) -> Json:
    """A system prompt, as any API takes it, in the shape of a message."""
    if isinstance(system, list) and all(isinstance(line, str) for line in system):
        return {"role": "system", "content": "\n".join(system)}
    if isinstance(system, dict):
        return {"role": "system", "parts": system.get("parts", [system])}
    return {"role": "system", "content": system}


def user_message(text: str, format: Format | None) -> Json:
    if format == "gemini":
        return {"role": "user", "parts": [{"text": text}]}
    return {"role": "user", "content": [{"text": text}] if format == "bedrock" else text}


def rewrite(message: Any, outputs: Mapping[int, tuple[str, bool]], *, thinking: bool) -> Json | None:
    """A copy with new texts for some of its outputs, each with its media or not. None if nothing is left of it."""
    data: Json = plain(message)
    for index, output in enumerate(read(data, len, "A message").outputs if outputs else ()):
        if output.put and index in outputs:
            output.put(*outputs[index])
    return data if thinking or (bedrock.drop_thinking if _is_bedrock(data) else blocks.drop_thinking)(data) else None


def _is_bedrock(data: Json) -> bool:
    content = data.get("content")
    if not content or not isinstance(content, list):
        return False
    return all(isinstance(block, dict) and len(block) == 1 and "type" not in block for block in content)
