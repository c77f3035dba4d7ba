"""The command that starts the child process in which a call's work is done."""

import os
import sys

from denest import _native
from denest._errors import FileError

# It imports the native module alone, without this package, the site's packages or the program's main module.
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; import _native; _native.serve()"


def child_command() -> tuple[str, list[str]]:
    """The program, and its arguments."""
    flags = ["-S", "-E"] if sys.flags.ignore_environment else ["-S"]
    return interpreter(), [*flags, "-c", PROGRAM, os.path.dirname(_native.__file__)]


def interpreter() -> str:
    """Where Python is embedded or frozen, `sys.executable` is the application, which must not be started again."""
    is_python = "python" in os.path.basename(sys.executable or "").lower() and not getattr(sys, "frozen", False)
    if is_python and os.path.isfile(sys.executable):
        return sys.executable
    name = "python.exe" if os.name == "nt" else f"bin/python3.{sys.version_info.minor}"
    installed = os.path.join(sys.base_exec_prefix, name)
    if os.path.isfile(installed):
        return installed
    raise FileError(f"denest works in a child process, and finds no Python to start it with; it looked for {installed}")
