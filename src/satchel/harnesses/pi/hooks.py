"""The events that extension.js passes on. Each is answered with a text, which may be empty; no answer is a failure."""

from satchel.harnesses.hooks import HookCall, Hooks, Moment, Prompted, Requesting, Started, TurnEnded
from satchel.harnesses.pi.transcripts import PiTranscripts
from satchel.harnesses.transcript import Json

_MOMENTS = {"Started": Started, "Resumed": Prompted, "Request": Requesting, "TurnEnded": TurnEnded}


class PiHooks(Hooks):
    transcripts = PiTranscripts()
    records_brief = False  # it is added to each request, and not to the session

    def moment(self, call: HookCall) -> Moment | None:
        return _MOMENTS[call.event]() if call.event in _MOMENTS else None

    def answer(self, call: HookCall, text: str) -> Json:
        return {"text": text}


HOOKS = PiHooks()
