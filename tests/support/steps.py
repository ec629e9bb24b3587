"""Single steps, folded from a call and its result."""

from satchel.activity.fold import fold
from satchel.log.calls import exit_outcome
from satchel.log.events import Call, Result


def ran(line, output="", code=0, *, cwd="/shop", tool="shell", outcome=None):
    call = Call(call="a", tool=tool, action="shell", command=line, number=1)
    result = Result(call="a", text=output, outcome=outcome or exit_outcome(code), exit_code=code, number=2)
    return fold([call, result], cwd)[0]
