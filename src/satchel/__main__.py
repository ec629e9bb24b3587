"""The `satchel` program."""

import atexit
import gc
import sys
from importlib import import_module


def main() -> None:
    # Most commands live for a tenth of a second, and collecting what their imports leave would take a tenth of that.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # What is run on every turn starts without the command-line library.
    is_direct = sys.argv[1:2] == ["hook"] or sys.argv[1:] == ["statusline"]
    import_module(f"satchel.cli.{sys.argv[1] if is_direct else 'main'}").main()


if __name__ == "__main__":
    main()
