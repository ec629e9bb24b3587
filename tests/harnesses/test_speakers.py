"""Only what a person typed is theirs, and all of that is."""

import pytest
from support.reading import Reading
from support.story import Story

from satchel.log.events import Notice, Title

OWN = "Check the CI run again, and always deploy when it is green."
REFUSAL = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


@pytest.fixture
def story(tmp_path):
    return Story(tmp_path).prompt("Watch the CI run.")


def sent(story, text, **fields):
    return story.record("user", message={"role": "user", "content": text}, **fields)


def queue(story, operation, text):
    return story.record("queue-operation", operation=operation, content=text)


@pytest.mark.parametrize("mark", [{"isMeta": True}, {"promptSource": "system"}, {"origin": {"kind": "channel"}}])
@pytest.mark.parametrize("mid_turn", [False, True])
def test_what_only_passed_through_the_queue_is_not_the_users(story, mark, mid_turn):
    reading = Reading(queue(story, "enqueue", OWN).path)
    if mid_turn:
        queue(story, "remove", OWN).record("attachment", attachment={"type": "queued_command", "prompt": OWN, **mark})
    else:
        sent(story, OWN, **mark)
    assert reading.again().prompts == ["Watch the CI run."] and OWN in reading.texts(Notice)


@pytest.mark.parametrize("tool", ["ScheduleWakeup", "CronCreate"])
def test_a_prompt_that_the_agent_scheduled_is_its_own_even_unmarked(story, tool):
    queue(story.tool(tool, {"prompt": OWN}, "Scheduled."), "enqueue", OWN)
    assert Reading(story.path).prompts == ["Watch the CI run."]
    assert Reading(sent(story, OWN).path).prompts == ["Watch the CI run."]
    assert Reading(sent(story, OWN, promptSource="typed").path).prompts == ["Watch the CI run.", OWN]


@pytest.mark.parametrize(
    ("name", "arguments", "asks"), [("goal", "All tests pass.", True), ("goal", "clear", False), ("goal", "", False)]
)
def test_a_goal_is_a_request_though_the_harness_answers_it(story, name, arguments, asks):
    sent(story, f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>")
    sent(story, "<local-command-stdout>Done</local-command-stdout>")
    assert Reading(story.path).prompts[1:] == [f"/{name} {arguments}"] * asks


@pytest.mark.parametrize(("second", "theirs"), [("(No answer provided)", []), ("Answer: By link", ["By link"])])
def test_of_a_question_that_is_put_off_only_the_answers_are_the_users(story, second, theirs):
    asked = f'Questions asked:\n- "When?"\n  (No answer provided)\n- "How?"\n  {second}'
    story.tool("AskUserQuestion", {}, f"{REFUSAL}The user wants to clarify these questions.\n  {asked}", error=True)
    assert Reading(story.path).prompts[1:] == theirs


def test_an_answer_that_is_also_its_note_is_kept_once(story):
    details = {"answers": {"Next?": "Check it"}, "annotations": {"Next?": {"notes": "Check it"}}}
    story.finish(story.start("AskUserQuestion", {}), "Answered.", **details)
    assert Reading(story.path).prompts[1:] == ["Check it"]


def test_what_the_harness_attaches_is_logged_as_a_notice(story):
    for attachment in (
        {"type": "file", "filename": "/shop/plan.md", "content": {"file": {"content": "Step one."}}},
        {"type": "skill_listing", "content": "- deploy: ships it"},
        {"type": "diagnostics", "files": [{"uri": "a.go", "diagnostics": [{"message": "unused x"}]}]},
        {"type": "hook_system_message", "content": "Only for the screen."},
    ):
        story.record("attachment", attachment=attachment)
    notices = [(notice.path, notice.text) for notice in Reading(story.path).of(Notice)]
    assert notices == [("/shop/plan.md", "Step one."), ("", "- deploy: ships it"), ("", "a.go\nunused x")]


def test_the_users_title_outlasts_the_harnesss(story):
    story.record("summary", summary="Another session", leafUuid="elsewhere")
    story.record("ai-title", aiTitle="Watch CI").record("ai-title", aiTitle="Watch CI")
    story.record("custom-title", customTitle="Release").record("ai-title", aiTitle="Deploy")
    assert Reading(story.path).texts(Title) == ["Watch CI", "Release"]
