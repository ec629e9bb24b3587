"""What `satchel memory mine` proposes from real sessions, and how much of it is worth a person's look."""

import os
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import arguments, report

from satchel.history.ingest import catch_up
from satchel.history.sessions import identify
from satchel.log.store import Log, Session
from satchel.memory.inbox.mine import mine
from satchel.memory.inbox.proposals import Proposal

TOP = 50
LABELS = Path(__file__).with_name("memory_labels.tsv")


def proposals(folder: Path) -> list[Proposal]:
    """Each project is mined alone, as on its owner's machine, and all are then ranked together."""
    with Log() as log:
        projects: dict[str, list[Session]] = defaultdict(list)
        sessions = [catch_up(log, identify(path)[0]) for path in sorted(folder.glob("*/*.json*"))]
        for session in sorted(sessions, key=lambda session: session.updated):
            projects[Path(re.sub(r"/\.worktrees/.*", "", session.cwd)).name or session.name].append(session)
        found = [proposal for group in projects.values() for proposal in mine(log, group)]
    return sorted(found, key=lambda proposal: -proposal.score)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--show", action="store_true", help="print each proposal with its label")
    options = parser.parse_args()
    if not options.data:
        print("memory: skipped, since it needs --data")
        return
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ["HOME"] = home
        top = proposals(options.data / "transcripts")[:TOP]
    labels = dict(line.split("\t")[:2] for line in LABELS.read_text().splitlines()[1:])
    verdicts = [labels.get(proposal.key, "unlabelled") for proposal in top]
    for proposal, verdict in zip(top, verdicts, strict=True) if options.show else ():
        print(f"{proposal.key}\t{verdict}\t{proposal.summary()[6:]}")
    report(f"memory: proposals, of the top {TOP}", len(top))
    report("memory: of those, without a label (they count as misses)", verdicts.count("unlabelled"))
    report("memory: share worth a look (model-labelled)", verdicts.count("yes") / len(top), at_least=0.8)


if __name__ == "__main__":
    main()
