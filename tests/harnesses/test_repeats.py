"""When ids come again, nothing is overwritten, dropped or counted twice."""

import json

import pytest
from support.reading import Reading, read_in_pieces, write_lines
from support.story import Story

from satchel.log.events import Call, Reply, Result, Usage


def ask(story, command, tokens=None, **more):
    block = {"type": "tool_use", "id": "Bash:0", "name": "Bash", "input": {"command": command}}
    return story.reply(tokens, content=[block], **more)


def pairs(reading, agent=""):
    results = {result.call: result.text for result in reading.of(Result, agent)}
    return [(call.command, results.get(call.call)) for call in reading.of(Call, agent)]


@pytest.mark.parametrize("step", [150, 100_000])
def test_each_call_keeps_its_own_result(tmp_path, step):
    story = Story(tmp_path).prompt()
    ask(story, "a").finish("Bash:0", "A")
    ask(ask(story, "b"), "c").finish("Bash:0", "B").finish("Bash:0", "C")
    ask(story, "killed").prompt("Go on.")
    ask(story, "a").finish("Bash:0", "A again")
    data = story.path.read_bytes()
    reading = read_in_pieces(story.path, data, range(0, len(data), step))
    assert pairs(reading) == [("a", "A"), ("b", "B"), ("c", "C"), ("killed", None), ("a", "A again")]
    story.path.write_bytes(data.replace(b'","', b'", "'))
    assert list(reading.events) == reading.again().events


def test_a_subagent_may_use_the_main_threads_ids(tmp_path):
    main = ask(Story(tmp_path).prompt(), "a", 100, id="msg_1").finish("Bash:0", "A")
    ask(Story(tmp_path, agent="x", time=main.time).prompt(), "b", 70, id="msg_1").finish("Bash:0", "B")
    reading = Reading(main.path)
    assert (pairs(reading), pairs(reading, "x")) == ([("a", "A")], [("b", "B")])
    assert len({usage.request for agent in ("", "x") for usage in reading.of(Usage, agent)}) == 2


@pytest.mark.parametrize("prefix", ["", "copy-"])
def test_a_side_question_adds_only_what_is_its_own(tmp_path, prefix):
    main = ask(Story(tmp_path).prompt(), "a", 100).finish("Bash:0", "A").reply(200)
    side = Story(tmp_path, agent="aside", time=main.time)
    copies = [json.loads(line) for line in main.path.read_text().splitlines()]
    write_lines(side.path, [r | {"isSidechain": True, "agentId": "aside", "uuid": prefix + r["uuid"]} for r in copies])
    side.prompt("What is -q?").reply(5, content="Quiet.")
    reading = Reading(main.path)
    assert (reading.prompts, pairs(reading), reading.texts(Reply)) == (["Fix the totals."], [("a", "A")], ["Done."])
    assert (pairs(reading, "aside"), reading.texts(Reply, "aside")) == ([], ["Quiet."])
    assert [usage.input for usage in reading.events if isinstance(usage, Usage)] == [100, 200, 5]


def test_a_gateway_that_gives_every_message_one_id(tmp_path):
    story = Story(tmp_path)
    for size in (100, 200, 300):
        story.prompt().reply(size, 1, id="chatcmpl").reply(size, 9, id="chatcmpl")
    assert [(usage.input, usage.output) for usage in Reading(story.path).of(Usage)] == [(100, 9), (200, 9), (300, 9)]


def test_a_fallback_answer_is_billed_once(tmp_path):
    parts = [{"type": "message", "input_tokens": 1800}, {"type": "fallback_message", "input_tokens": 1900}]
    story = Story(tmp_path).prompt().reply(1900, iterations=parts)
    assert [(usage.input, usage.fill) for usage in Reading(story.path).of(Usage)] == [(1900, 1900)]
