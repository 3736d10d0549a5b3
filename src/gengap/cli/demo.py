import click

from gengap.cli import options
from gengap.cli.output import deliver


@click.command("demo")
@options.output
def command() -> None:
    """Analyse scikit-learn's digits, with no download."""
    from gengap.gap.demo import demo

    deliver(demo)
