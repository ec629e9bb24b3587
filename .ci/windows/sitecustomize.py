"""Hides from Python two parts of Windows that crash Wine 8. It does without either."""

import _winapi
import sys

del _winapi.CopyFile2
sys.modules["_wmi"] = None
