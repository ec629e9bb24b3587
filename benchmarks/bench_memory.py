"""What `satchel memory mine` proposes from real sessions, and how much of it can be accepted as written."""

import os
from pathlib import Path

from measure import arguments, clean_home, report

from satchel.history.ingest import catch_up
from satchel.history.sessions import identify
from satchel.log.store import Log
from satchel.memory.inbox.mine import mine
from satchel.memory.inbox.proposals import Proposal

LABELS = Path(__file__).with_name("memory_labels.tsv")


def proposals(project: Path) -> list[Proposal]:
    with Log() as log:
        sessions = [catch_up(log, identify(path)[0]) for path in sorted(project.glob("sessions/*"))]
        return mine(log, sorted(sessions, key=lambda session: session.updated))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--show", action="store_true", help="print each proposal with its label")
    options = parser.parse_args()
    if not options.data:
        print("memory: skipped, since it needs --data")
        return
    labels = dict(line.split("\t")[:2] for line in LABELS.read_text().splitlines()[1:])
    with clean_home() as (_, env):
        os.environ.clear()
        os.environ.update(env)
        for project in sorted(options.data.glob("history/*/")):
            found = proposals(project)
            verdicts = [labels.get(proposal.key, "unlabelled") for proposal in found]
            for proposal, verdict in zip(found, verdicts, strict=True) if options.show else ():
                print(
                    f"{proposal.key}\t{verdict}\t{proposal.kind}\t{proposal.sources[0].ref}\t{proposal.summary()[19:]}"
                )
            name = f"memory, {project.name}"
            share = verdicts.count("yes") / max(len(found), 1)
            report(f"{name}: acceptable as written, of {len(found)} (model-labelled)", share, at_least=2 / 3)
            repeated = sum(p.kind in ("rule", "request") and "sessions" in p.reason for p in found)
            report(f"{name}: rules that were stated in two sessions or more", repeated, at_least=1)


if __name__ == "__main__":
    main()
