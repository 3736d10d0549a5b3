from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.output import deliver


@click.command("certify")
@click.argument("train", required=False)
@options.labels
@options.test
@click.option("--unlabelled", metavar="FILE", help="Inputs without labels, that the model has not seen.")
@options.model
@options.auditing
@click.option(
    "--learner", metavar="LEARNER", help=f"Trains the stand-in for --unlabelled: {options.LEARNER_HELP}"
)
@click.option(
    "--backbone", metavar="MODEL", help="Gives the stand-in its features. It must never have seen TRAIN."
)
@click.option("--label-lipschitz", type=float, help="A Lipschitz constant of the true labels.")
@click.option("--drift", type=float, help="How far each input may move, in its units as given.")
@click.option(
    "--time-budget",
    type=float,
    default=2.0,
    show_default=True,
    help="Seconds for tightening the Lipschitz bounds.",
)
@options.task
@options.seed
@options.output
@options.running
@options.reading
def command(
    train: str | None,
    labels: str | None,
    test: str | None,
    test_labels: str | None,
    model: str | None,
    **rest: Any,
) -> None:
    """Bound a model's error, and say which bounds are vacuous.

    Without --model, the model is a ridge fit to the inputs of TRAIN. With --model and --test, TRAIN may be
    left out.
    """
    sources = options.paired(train, labels), options.paired(test, test_labels)
    deliver(lambda: gengap.certify(model, *sources, **rest))
