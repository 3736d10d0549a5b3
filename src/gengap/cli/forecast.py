from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.output import deliver

plan = options.combine(
    click.option("--chance", default=0.5, show_default=True, help="The chance that a target is to have."),
    click.option("--cost-per-label", type=float, metavar="PRICE", help="Give each size a price."),
)


@click.command("forecast")
@click.argument("pilot")
@options.labels
@options.learner
@options.scoring
@options.model
@click.option(
    "--sizes",
    multiple=True,
    metavar="N,N,...",
    callback=options.whole_numbers,
    help="Default: 2, 4, 8 and 16 times the pilot.",
)
@options.target_score
@click.option("--target-error", type=float, help="Say how many labels reach this squared error.")
@click.option("--target-accuracy", type=float, help="Say how many labels reach this accuracy, such as 0.85.")
@plan
@click.option(
    "--unlabelled", metavar="FILE", help="More inputs without labels, from which ridge reads the spectrum."
)
@options.backtest
@options.fitting
@options.refitting
@options.output
@options.running
@options.reading
def command(pilot: str, labels: str | None, **rest: Any) -> None:
    """Estimate what more labels would buy.

    PILOT holds the labelled rows that you have, in any form that analyze reads.
    """
    deliver(lambda: gengap.forecast(pilot, labels, **rest))
