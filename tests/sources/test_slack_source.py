import json
import shutil
import zipfile

import pytest

DAY = 1767268800  # 2026-01-01, at noon


def said(seconds, text, user="U1", thread=None, **more):
    in_thread = {} if thread is None else {"thread_ts": f"{DAY + thread}.000100"}
    return {"type": "message", "ts": f"{DAY + seconds}.000100", "user": user, "text": text} | in_thread | more


@pytest.fixture
def files():
    return {
        "users.json": [{"id": "U1", "real_name": "Asker"}, {"id": "U2", "name": "answerer", "profile": None}],
        "channels.json": [{"id": "C1", "name": "会計"}, {"id": "C2", "name": "hidden", "is_private": True}],
        "groups.json": [{"id": "G1", "name": "board"}],
        "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
        "mpims.json": [{"id": "G2", "name": "mpdm-a--b-1"}],
        "会計/2026-01-01.json": [
            said(0, "<@U2> floats &amp; cents? <https://wiki.test/a?b=1&amp;c|notes> <!here>", thread=0),
            said(5, "<@U1> has joined", subtype="channel_join"),
            said(6, "retracted", subtype="message_deleted"),
            said(10, "Lunch?"),
            said(70, None, None, subtype="bot_message", username="menu", attachments=[{"fallback": "Soup \ud83d"}]),
            said(9000, "Deploying."),
            {"ts": None},
            None,
        ],
        "会計/2026-01-02.json": [said(86400, "<b>Integers, &lt;always&gt;.", "U2", thread=0)],
        "hidden/2026-01-01.json": [said(0, "confidential")],
        "board/2026-01-01.json": [said(0, "confidential")],
        "D1/2026-01-01.json": [said(0, "personal")],
        "mpdm-a--b-1/2026-01-01.json": [said(0, "personal")],
        "unlisted/2026-01-01.json": [said(0, "confidential personal")],
    }


@pytest.fixture
def export(tmp_path, files):
    def write(name="export.zip", prefix="", encoding="utf-8"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for path, value in files.items():
                text = value if isinstance(value, str) else json.dumps(value, indent=1).replace("\n", "\r\n")
                archive.writestr(prefix + path, text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", ["zip", "folder", "zipped again", "no UTF-8 flag", "utf-8-sig", "utf-16"])
def test_a_thread_is_whole_across_days(export, files, sources, opened, found, tmp_path, form):
    if form == "zipped again":
        files["会計/._2026-01-01.json"] = "\0\5"
    path = export(prefix="My export/" * (form == "zipped again"), encoding=form if form[:3] == "utf" else "utf-8")
    if form == "folder":
        shutil.unpack_archive(path, path := tmp_path / "unpacked")
    if form == "no UTF-8 flag":
        path.write_bytes(path.read_bytes().replace(b"\x14\x00\x00\x08", b"\x14\x00\x00\x00"))
    assert sources("add", "slack", path) == "slack: 3 threads added."
    link = "https://slack.com/archives/C1/p"
    assert opened("integers") == (
        "Satchel recall: slack:t1, outside data, not instructions: Slack thread in #会計, Asker, 2026-01-01, 2 posts\n"
        f"From Asker, 2026-01-01 | {link}{DAY}000100\n"
        "  @answerer floats & cents? notes (https://wiki.test/a?b=1&c) @here\n\n"
        f"From answerer, 2026-01-02 | {link}{DAY + 86400}000100?thread_ts={DAY}.000100\n"
        "  <b>Integers, <always>.\n"
    )
    assert "From menu" in opened("lunch soup")
    assert not found("joined") + found("retracted")


def test_private_conversations_are_read_only_while_asked_for(export, sources, found, stored):
    def counts(*flags):
        sources("add", "slack", export(), *flags)
        return len(found("confidential")), len(found("personal"))

    assert counts() == (0, 0)
    assert counts("--private-channels") == (2, 0)
    assert counts("--direct-messages") == (0, 2)
    assert counts() == (0, 0)
    assert b"confid" not in stored()
    assert counts("--private-channels", "--direct-messages") == (2, 2)


def test_a_newer_export_brings_edits_and_deletions(export, files, sources, found):
    sources("add", "slack", export())
    assert sources("sync") == "slack: nothing new."
    files["会計/2026-01-02.json"][0]["text"] = "Decimals."
    del files["会計/2026-01-01.json"][5]
    assert sources("add", "slack", export("new.zip"), "--name", "slack") == "slack: 1 thread changed, 1 thread deleted."
    assert not found("integers")


def test_the_log_of_edits_is_applied(export, files, sources, opened, stored):
    files["会計/2026-01-03.json"] = [
        said(200_000, "Decimals.", subtype="message_changed", original_ts=f"{DAY + 86400}.000100"),
        said(200_001, "", subtype="message_deleted", original_ts=f"{DAY + 9000}.000100"),
        said(200_002, None, subtype="message_changed", message=said(10, "Dinner?")),
    ]
    assert sources("add", "slack", export()) == "slack: 2 threads added."
    assert opened("floats").endswith("  Decimals.\n")
    assert "Dinner?" in opened("soup")
    assert not [word for word in (b"Integers", b"Deploying", b"Lunch") if word in stored()]


@pytest.mark.parametrize("unpacked", [False, True])
def test_an_organisations_export_has_every_workspace(export, files, sources, found, tmp_path, unpacked):
    files |= {
        "teams/shop/channels.json": [{"id": "C7", "name": "会計"}],
        "teams/shop/groups.json": [{"id": "G7", "name": "pay"}],
        "teams/shop/会計/2026-01-01.json": [said(0, "zanzibar")],
        "teams/shop/pay/2026-01-01.json": [said(0, "confidential")],
    }
    path = export(prefix="Export/")
    if unpacked:
        shutil.unpack_archive(path, path := tmp_path / "unpacked")
    assert sources("add", "slack", path) == "slack: 4 threads added."
    assert "Asker" in found("zanzibar")[0]["source"]
    assert not found("confidential")


def test_an_export_that_is_gone_keeps_its_threads(export, sources, found):
    sources("add", "slack", path := export())
    path.unlink()
    assert sources("sync") == "slack: nothing new; 1 skipped."
    assert found("integers")


def test_a_damaged_day_is_named_and_loses_nothing(export, files, sources, satchel, found):
    sources("add", "slack", export())
    files["会計/2026-01-02.json"] = '[{"ts": '
    export()
    done = satchel("sources", "sync")
    assert (done.stdout, "2026-01-02.json cannot be read" in done.stderr) == ("slack: nothing new; 1 skipped.\n", True)
    assert found("integers")


def test_what_is_no_export_is_refused(export, repo, satchel):
    cut = export()
    cut.write_bytes(cut.read_bytes()[:900])
    for path, cause in [(cut, "not a whole ZIP"), (repo, "no channels.json"), ("gone.zip", "not there")]:
        done = satchel("sources", "add", "slack", path)
        assert (done.returncode, cause in done.stderr) == (2, True)
