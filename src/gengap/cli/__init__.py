"""The command line. Heavy modules are imported inside commands, so that --help is instant."""

import importlib
import os
import sys
from typing import Any

import click

from gengap.errors import InputError, on_command_line
from gengap.version import __version__

# Each is a module here, with a `command`.
COMMANDS = "analyze audit certify compare construct demo embed extrapolate forecast reproduce sweep"


class Refusal(click.ClickException):
    exit_code = 2


def _refuse_repeats(command: click.Command, ctx: click.Context, args: list[str]) -> None:
    """Refuse an option that is given twice, of which Click would silently keep the last value."""
    given = command.make_parser(click.Context(command, ctx)).parse_args(list(args))[2]
    for one in given:
        if isinstance(one, click.Option) and not one.multiple and not one.is_flag and given.count(one) > 1:
            raise Refusal(f"{one.opts[0]} was given {given.count(one)} times, but takes one value.")


class Commands(click.Group):
    """Ends every foreseeable failure with one line and no traceback."""

    def main(self, *args: Any, **settings: Any) -> Any:
        """Keep Click from expanding a quoted pattern into several arguments on Windows."""
        return super().main(*args, **{**settings, "windows_expand_args": False})

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            _refuse_repeats(command, ctx, rest)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        token = on_command_line.set(True)
        try:
            return super().invoke(ctx)
        except InputError as error:
            from gengap.report.wording import printable

            raise Refusal(printable(str(error))) from error
        except MemoryError as error:
            raise Refusal(
                "Out of memory. Use fewer rows or features, or .npy, .npz or Parquet files, which stream."
            ) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(130)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again on exit
            ctx.exit(141)
        finally:
            on_command_line.reset(token)
            if sharing := sys.modules.get("gengap.runner.sharing"):
                sharing.stop()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="gengap")
def main() -> None:
    """Measure, explain, forecast and bound the generalization gap. Start with: gengap demo"""


for name in COMMANDS.split():
    main.add_command(importlib.import_module(f"gengap.cli.{name}").command)
