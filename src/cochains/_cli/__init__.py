"""The `cochains` command. Each module of this package is one subcommand."""

import argparse
import importlib
import io
import pkgutil
import re
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

# How the library names an argument: `target`, `target=`, `rings=True` or `task="binary"`.
_ARGUMENT = re.compile(r"""`(\w+)(?:=(?:True|(False)|"([^"`]*)")?)?`""")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a code page that lacks most letters, such as Δ.
        sys.stdout.reconfigure(errors="backslashreplace")
    flags: set[str] = set()
    args = _parser(flags).parse_args(argv)

    def as_flag(argument: re.Match[str]) -> str:
        flag = f"--{'no-' if argument[2] else ''}{argument[1].replace('_', '-')}"
        return f"{flag} {argument[3] or ''}".rstrip() if flag in flags else argument[0]

    def say(level: str, message: object) -> None:
        print(f"cochains: {level}: {_ARGUMENT.sub(as_flag, str(message))}", file=sys.stderr)

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say("warning", message)
            args.run(args)
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        say("error", error)
        return 1
    except KeyboardInterrupt:
        print("cochains: interrupted", file=sys.stderr)
        return 130
    return 0


def _parser(flags: set[str] | None = None) -> argparse.ArgumentParser:
    """The parser of all commands, whose flags it adds to `flags`."""
    parser = argparse.ArgumentParser(
        prog="cochains", description="Learn from molecules, graphs and meshes with neural k-forms."
    )
    parser.add_argument("--version", action="version", version=version("cochains"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = importlib.import_module(f"{__name__}.{found.name}")
            summary = (module.__doc__ or "").partition("\n")[0]
            command = commands.add_parser(found.name, help=summary, description=module.__doc__)
            command.set_defaults(run=module.run)
            module.configure(command)
            if flags is not None:
                flags.update(command._option_string_actions)
    return parser
