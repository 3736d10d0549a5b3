from typing import Any

import click

import gengap
from gengap.cli import options
from gengap.cli.output import deliver


@click.command("certify")
@click.argument("train")
@options.labels
@options.test
@click.option("--unlabelled", metavar="FILE", help="Test inputs without labels, in place of --test.")
@options.model
@click.option(
    "--level", type=float, default=0.95, show_default=True, help="Confidence of each held-out bound."
)
@click.option("--loss-range", type=float, help="The largest squared error that any row can have.")
@click.option("--label-lipschitz", type=float, help="A Lipschitz constant of the true labels.")
@click.option("--drift", type=float, help="How far each input may move.")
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
    train: str,
    labels: str | None,
    test: str | None,
    test_labels: str | None,
    model: str | None,
    as_json: bool,
    report: str | None,
    **rest: Any,
) -> None:
    """Bound a model's error, and say which bounds are vacuous.

    Without --model, the model is a ridge fit to the inputs of TRAIN.
    """
    sources = options.paired(train, labels), options.paired(test, test_labels)
    deliver(lambda: gengap.certify(model, *sources, **rest), as_json, report)
