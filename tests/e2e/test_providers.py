"""Gemini, Bedrock, LiteLLM and ADK through their real SDKs, against a server that holds each provider's rules."""

import asyncio
import json
import re
from base64 import b64encode

import pytest
from support import rules
from support.histories import anthropic_turn, bedrock_turn, briefs, filler, gemini_turn, size, text_of
from support.loopback import Answer, Loopback, route

from satchel import Window

PNG = bytes(range(256)) * 4


def read(path: str) -> str:
    """Read a file."""
    return filler(path, 35)


class Model(Loopback):
    """Reads twelve files, searches for the first and for what only another conversation saw, and answers."""

    def __init__(self, limit=10**6):
        super().__init__()
        self.limit, self.views, self.rejected, self.steps = limit, [], [], {}

    def turn(self, format, view, write, bound):
        faults = rules.problems(format, view) + rules.unbound(*bound, view)
        if size(view) > self.limit:
            faults = ["The input token count (9) exceeds the maximum number of tokens allowed (8)."]
        if faults:
            self.rejected += faults
            return Answer(400, {"message": faults[0], "error": {"code": 400, "message": faults[0]}}), 0
        self.views.append(view)
        task = "pears" if "Count the pears" in text_of(view) else "apples"
        step = self.steps[task] = self.steps.get(task, -1) + 1
        calls = [
            *(("read", {"path": f"{task}{n}"}) for n in range(12)),
            *(("recall", {"query": q}) for q in ("apples0", "pears0")),
        ]
        made = [(f"call{step}", *call, "") for call in calls[step : step + 1]]
        return write(made, filler("said", 9), "Hmm.", rules.sign(*bound, view), 0)[0], size(view) + 900

    @route("POST", r"/v\w+/models/[\w.-]+:generateContent")
    def gemini(self, request):
        reply, tokens = self.turn("gemini", request.body["contents"], gemini_turn, (None, None))
        usage = {"promptTokenCount": tokens, "cachedContentTokenCount": 100, "candidatesTokenCount": 9}
        body = {"candidates": [{"content": reply, "finishReason": "STOP"}], "usageMetadata": usage}
        return Answer(200, body) if tokens else reply

    @route("POST", r"/model/[\w.-]+/converse")
    def bedrock(self, request):
        bound = request.body["system"], request.body["toolConfig"]
        reply, tokens = self.turn("bedrock", request.body["messages"], bedrock_turn, bound)
        usage = {"inputTokens": tokens - 100, "cacheReadInputTokens": 100, "outputTokens": 9, "totalTokens": tokens + 9}
        return (
            Answer(200, {"output": {"message": reply}, "stopReason": "end_turn", "usage": usage}) if tokens else reply
        )

    @route("POST", r"/v1/messages")
    def anthropic(self, request):
        bound = request.body.get("system"), request.body["tools"]
        reply, tokens = self.turn("anthropic", request.body["messages"], anthropic_turn, bound)
        usage = {"input_tokens": tokens - 100, "cache_read_input_tokens": 100, "output_tokens": 9}
        return (
            Answer(200, {**reply, "id": "m", "model": "claude", "stop_reason": "end_turn", "usage": usage})
            if tokens
            else reply
        )


def check(model, window):
    assert model.rejected == [] and len(model.views) == 15 and briefs(model.views[-1])
    assert "apples0 line" in text_of(model.views[-2][-1]) and "Nothing matches" in text_of(model.views[-1][-1])
    assert window.stats.tokens == size(model.views[-1]) + 900  # as the provider reported


def run(window, name, arguments):
    return read(arguments["path"]) if name == "read" else window.run_tool(name, arguments)


def test_gemini():
    from google import genai
    from google.genai import types

    window = Window(5000, format="gemini")
    contents = [types.Content(role="user", parts=[types.Part(text="Count the apples.")])]
    config = {"system_instruction": "Be careful.", "tools": window.tools()}
    with Model() as model, genai.Client(api_key="dummy", http_options={"base_url": model.url}) as client:
        while True:
            sent = window.fit(contents, system=config["system_instruction"], tools=config["tools"])
            reply = client.models.generate_content(model="gemini-3-pro", contents=sent, config=config)
            window.record(reply)
            if not reply.function_calls:
                break
            results = [
                types.Part.from_function_response(
                    name=call.name, response={"output": run(window, call.name, call.args)}
                )
                for call in reply.function_calls
            ]
            contents += [reply.candidates[0].content, types.Content(role="user", parts=results)]
        check(model, window)

        picture = types.FunctionResponsePart.from_bytes(data=PNG, mime_type="image/png")
        huge = types.Part.from_function_response(name="recall", response={"output": filler("x", 900)}, parts=[picture])
        sent = Window(9000).fit([contents[0], contents[-2], types.Content(role="user", parts=[huge])])
        client.models.generate_content(model="gemini-3-pro", contents=sent)
    result = model.views[-1][-1]["parts"][0]["functionResponse"]
    assert "Left out" in result["response"]["output"] and b64encode(PNG, b"-_").decode() in json.dumps(result["parts"])


def test_bedrock(monkeypatch):
    import boto3

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    window = Window(5000, format="bedrock")
    messages = [{"role": "user", "content": [{"text": "Count the apples."}]}]
    system, tools = [{"text": "Be careful."}], {"tools": window.tools()}
    with Model() as model:
        keys = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy", "region_name": "eu-west-1"}
        client = boto3.client("bedrock-runtime", endpoint_url=model.url, **keys)
        while True:
            sent = window.fit(messages, system=system, tools=tools)
            reply = client.converse(modelId="claude", system=system, toolConfig=tools, messages=sent)
            window.record(reply)
            calls = [block["toolUse"] for block in reply["output"]["message"]["content"] if "toolUse" in block]
            if not calls:
                break
            texts = [[{"text": run(window, call["name"], call["input"])}] for call in calls]
            results = [
                {"toolResult": {"toolUseId": c["toolUseId"], "content": t}} for c, t in zip(calls, texts, strict=True)
            ]
            messages += [reply["output"]["message"], {"role": "user", "content": results}]
    check(model, window)
    assert "Hmm." in text_of(model.views[3])


def test_litellm(monkeypatch):
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or importing it asks the network
    monkeypatch.setenv("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    monkeypatch.setenv("LITELLM_MODE", "PRODUCTION")  # or it reads a .env file
    import litellm

    window, messages = Window(5000, format="chat"), [{"role": "user", "content": "Count the apples."}]
    with Model() as model:
        while True:
            sent = window.fit(messages, tools=window.tools())
            where = {"model": "anthropic/claude-opus-4-5", "api_base": model.url, "api_key": "dummy"}
            reply = litellm.completion(**where, messages=sent, tools=window.tools())
            window.record(reply)
            if not (calls := reply.choices[0].message.tool_calls):
                break
            messages.append(reply.choices[0].message)
            for call in calls:
                text = run(window, call.function.name, json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
    check(model, window)
    assert "Hmm." in text_of(model.views[3])


def adk_agent(model):
    from google.adk.agents import LlmAgent
    from google.adk.models.google_llm import Gemini

    return LlmAgent(name="counter", model=Gemini(model="gemini-3-pro", base_url=model.url), tools=[read])


async def adk_ask(app, sessions, user, text):
    from google.adk.runners import Runner
    from google.genai import types

    runner = Runner(app=app, session_service=sessions, auto_create_session=True)
    message = types.Content(role="user", parts=[types.Part(text=text)])
    return [event async for event in runner.run_async(user_id=user, session_id="same", new_message=message)]


@pytest.mark.parametrize(("budget", "limit"), [(5000, 10**6), (100_000, 3500)])
def test_adk(monkeypatch, budget, limit):
    from google.adk.apps import App
    from google.adk.sessions import InMemorySessionService

    from satchel.window.adk import WindowPlugin

    monkeypatch.setenv("GOOGLE_API_KEY", "dummy")
    sessions, plugin = InMemorySessionService(), WindowPlugin(budget)

    async def talk(model):
        app = App(name="shop", root_agent=adk_agent(model), plugins=[plugin])
        plugin.window("shop", "ann", "same", "counter").pin("tier", "A gold customer.")
        for user, task, other in (("ann", "apples", "pears"), ("bob", "pears", "apples")):
            events = await adk_ask(app, sessions, user, f"Count the {task}.")
            results = [str(result.response) for event in events for result in event.get_function_responses()]
            assert len(results) == 14 and f"{task}0 line 34" in results[0]
            assert f"{task}0 line" in "".join(results[-2:]) and f"{other}0 line" not in "".join(results)
            assert ("gold" in text_of(model.views[-1])) == (user == "ann")
        restarted = App(name="shop", root_agent=adk_agent(model), plugins=[WindowPlugin(budget)])
        await adk_ask(restarted, sessions, "ann", "Thanks.")

    with Model(limit) as model:
        asyncio.run(talk(model))
    assert all(re.match("The input token count", fault) for fault in model.rejected)
    assert len(model.rejected) == (2 if limit < budget else 0)
    assert "A gold customer." in briefs(model.views[-1])[0]
