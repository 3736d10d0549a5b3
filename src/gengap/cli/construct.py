from typing import Any

import click

from gengap.cli import options
from gengap.cli.output import check_output, deliver


@click.command("construct")
@click.argument("train")
@options.labels
@click.option("--out", required=True, metavar="FILE", help="Where to save it: .safetensors, .onnx or .pt.")
@click.option(
    "--widths",
    metavar="N,N,...",
    callback=options.whole_numbers,
    help="Of the hidden layers, not increasing.",
)
@click.option("--activation", type=click.Choice(["relu", "softplus"]), default="relu", help="Default: relu.")
@click.option(
    "--method",
    type=click.Choice(["auto", "interpolate", "collapse"]),
    default="auto",
    help="Theorem 1.3 or Section 2.2. Default: auto.",
)
@options.task
@options.seed
@options.printing
@options.reading
def command(train: str, labels: str | None, out: str, **rest: Any) -> None:
    """Write down a network with zero training loss.

    TRAIN needs linearly independent rows, or classes that hyperplanes split off one at a time.
    """
    from gengap.certificates.construct import construct

    check_output(out, "out")
    settings = [rest.pop(name) for name in ("widths", "activation", "method", "task", "seed")]
    deliver(lambda: construct(options.paired(train, labels), out, *settings, rest))  # type: ignore[call-arg]
