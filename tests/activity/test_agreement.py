"""One session, told to the brief, the gauge and Window. Each shows in its own way what changed and what failed."""

import json

import pytest

from satchel import Window

SOURCE = "\n".join(f"price_{number} = total({number})" for number in range(300))


@pytest.mark.parametrize(
    ("line", "code", "output", "changes", "verdict"),
    [
        ("sed -i s/a/b/ cart.py && pytest | tail", 0, "1 failed in 0.1s", True, "failed"),
        ("(cd docs && ls); echo x >> cart.py; out=$(pytest)", 0, "", True, "passed"),
        ("[[ $a > cart.py ]] && pytest | tail", 0, "3 passed in 0.1s", False, "passed"),
        ("rm cart.py; ls", 0, "rm: cannot remove 'cart.py': Permission denied", False, None),
        ("cd api && touch ../cart.py && pytest | tail; ls", 0, "bash: cd: api: No such file or directory", False, None),
        ("echo x > cart.py && pytest", 1, "1 failed in 0.1s", True, "failed"),
    ],
)
def test_every_view_says_the_same(story, satchel, brief, repo, line, code, output, changes, verdict):
    story.prompt()
    for _ in range(3):
        story.read("cart.py", SOURCE).shell(line, output, code)

    report = json.loads(brief("--json"))
    assert [change["path"] for change in report["changes"]] == ["cart.py"] * changes
    assert [check["verdict"] for check in report["checks"]] == [verdict] * bool(verdict)

    signals = {signal["name"] for signal in json.loads(satchel("context", "--json").stdout)["signals"]}
    assert ("reread" not in signals, "loop" in signals) == (changes, verdict == "failed")

    records = [json.loads(record)["message"] for record in story.path.read_text().splitlines()]
    messages = [{"role": record["role"], "content": record["content"]} for record in records]
    messages += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Go on."}]
    compacted, rewound = (Window(100_000, format="anthropic", root=repo) for _ in range(2))
    compacted.fit(messages)
    compacted.compact()
    shown = json.dumps(compacted.fit(messages))
    assert [word for word in ("passed", "failed", "unknown") if f"`: {word}" in shown] == [verdict] * bool(verdict)
    rewound.fit(messages)
    rewound.rewind(0)
    assert ("Changed since this point: cart.py." in json.dumps(rewound.fit(messages))) == changes
