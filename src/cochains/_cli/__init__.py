"""The `cochains` command. Each module of this package is one subcommand."""

import argparse
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status."""
    args = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            args.run(args)
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        print(f"cochains: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("cochains: interrupted", file=sys.stderr)
        return 130
    return 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"cochains: warning: {message}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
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
    return parser
