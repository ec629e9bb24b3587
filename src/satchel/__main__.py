"""The `satchel` program."""

import atexit
import gc
import sys
from importlib import import_module


def main() -> None:
    # Most commands live for a tenth of a second, and collecting what their imports leave would take a tenth of that.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    _import_records()
    # What is run on every turn starts without the command-line library.
    is_direct = sys.argv[1:2] == ["hook"] or sys.argv[1:] == ["statusline"]
    import_module(f"satchel.cli.{sys.argv[1] if is_direct else 'main'}").main()


def _import_records() -> None:
    """msgspec takes `typing_extensions` if it is installed. Our records need none of it, and it doubles the import."""
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import_module("msgspec")
        except ImportError:
            pass  # the command meets this again, and a hook must still exit 0
        finally:
            del sys.modules["typing_extensions"]


if __name__ == "__main__":
    main()
