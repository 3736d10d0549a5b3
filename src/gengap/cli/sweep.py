from pathlib import Path
from typing import Any

import click

from gengap.cli.studies import deliver_study, study_options


@click.command("sweep")
@click.argument("file", metavar="FILE.toml")
@click.option("--out", metavar="DIR", help="Running again resumes. Default: FILE-results.")
@study_options
def command(file: str, out: str | None, **rest: Any) -> None:
    """Run your own grid of teachers, students, sizes, widths and seeds.

    \b
    teacher = ["linear", "quadratic"]   # or hidden, random, mnist
    student = "lazy"                    # or trained, resnet18, densenet121, vgg11
    sizes = [500, 2000, 8000]
    widths = [50, 100]
    seeds = 5                           # a count, or a list
    """
    from gengap.experiments import sweep_file

    runs, seconds = sweep_file.read(Path(file))
    out = out or f"{Path(file).stem}-results"
    deliver_study(plans={"sweep": {"runs": runs}}, out=out, checkpoint_seconds=seconds, inputs=[file], **rest)
