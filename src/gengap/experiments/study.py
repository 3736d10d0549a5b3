"""A set of figures or a sweep: from its plans to its results, or to the time that it would take."""

import platform
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path

from gengap.errors import Caution, InputError, option, require
from gengap.experiments import engine, estimate, findings, mnist, tables
from gengap.experiments.findings.shapes import Plot
from gengap.experiments.findings.verdicts import Claim
from gengap.experiments.folder import SETTINGS, StudyFolder
from gengap.experiments.presets import Plan, runs_of
from gengap.experiments.runs import Run, Surroundings
from gengap.results import Result
from gengap.runner.pool import Pool
from gengap.version import __version__

REPORT = "report.html"


@dataclass(frozen=True)
class Study(Result):
    """The answer of `reproduce` and `sweep`."""

    figures: tuple[str, ...]
    preset: str | None
    out: str
    runs: int
    resumed: int  # of the runs, those that were already in `out`
    failed: int
    seconds: float
    claims: tuple[Claim, ...]
    files: tuple[str, ...]
    warnings: tuple[Caution, ...]
    _plots: tuple[Plot, ...]


@dataclass(frozen=True)
class DryRun(Result):
    figures: tuple[str, ...]
    preset: str | None
    runs: int
    resumed: int
    workers: int
    estimated_seconds: float


@dataclass(frozen=True)
class Request:
    plans: Mapping[str, Plan]  # by figure
    out: str
    preset: str | None = None
    data: str | None = None
    device: str = "cpu"
    workers: int | None = None
    scheduler: str | None = None
    checkpoint_seconds: float = Surroundings.checkpoint_seconds
    inputs: Sequence[str] = field(default_factory=tuple)

    @property
    def runs(self) -> list[Run]:
        return list(dict.fromkeys(run for plan in self.plans.values() for run in runs_of(plan)))

    def pool(self) -> Pool:
        one_gpu = self.device != "cpu" and self.scheduler is None
        return Pool(1 if one_gpu and self.workers is None else self.workers, self.scheduler)


def _versions() -> dict[str, str]:
    found = {"gengap": __version__, "python": platform.python_version(), "platform": platform.platform()}
    for package in ("numpy", "scipy", "scikit-learn", "torch", "torchvision", "distributed"):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def _prepared(request: Request, may_download: bool) -> tuple[Request, Surroundings]:
    """Refuse now what would fail later, and tie the runs on MNIST to the files that they will read."""
    surroundings = Surroundings(device=request.device, checkpoint_seconds=request.checkpoint_seconds)
    if request.device != "cpu" and request.scheduler is None:
        require("torch", "torch", option("device"))
        from gengap.models.pytorch import choose_device

        surroundings = replace(surroundings, device=str(choose_device(request.device)))
    if not (on_mnist := [run for run in request.runs if run.teacher == "mnist"]):
        return request, surroundings
    require("torchvision", "torch", "Training on MNIST, as in fig3,")
    folder = Path(request.data or Path(request.out) / "mnist").expanduser().absolute()
    if request.data is None and may_download:
        mnist.download(folder)
    elif request.data is None and not any(folder.glob("**/t10k-labels*")):
        return request, surroundings
    digits = mnist.load(folder)
    if (size := max(run.size for run in on_mnist)) > len(digits.train_labels):
        raise InputError(
            f"A run needs {size:,} training rows, but {folder} has {len(digits.train_labels):,}."
        )
    checksum = digits.checksum
    plans = {
        figure: {
            name: [replace(run, data=checksum) if run.teacher == "mnist" else run for run in part]
            for name, part in plan.items()
        }
        for figure, plan in request.plans.items()
    }
    return replace(request, plans=plans), replace(surroundings, data=folder)


def _long_plateaus(runs: Sequence[Run]) -> list[Caution]:
    count = sum((run.plateau or 0) > max((run.epochs or 0) / 2, 1) for run in runs)
    message = (
        f"In {count:,} run(s) the errors are averaged over most of the training, so they are not those "
        "of the trained network. Set plateau to a small share of epochs."
    )
    return [Caution("long-plateau", message)] if count else []


def dry_run(request: Request) -> DryRun:
    """Nothing is written or downloaded."""
    request, surroundings = _prepared(request, may_download=False)
    runs = request.runs
    done = engine.finished(runs, StudyFolder(request.out))
    with request.pool() as pool:
        left = [run for run in runs if run not in done]
        seconds, workers = estimate.worker_seconds(left, pool, surroundings), pool.slots
    seconds /= max(min(workers, len(left)), 1)
    return DryRun(tuple(request.plans), request.preset, len(runs), len(done), workers, seconds)


def conduct(request: Request) -> Study:
    """Do the runs that `out` lacks, and write its tables. The caller draws its pictures and report."""
    start, store = time.monotonic(), StudyFolder(request.out)
    pictures = [f"{figure}.{suffix}" for figure in request.plans for suffix in ("png", "pdf")]
    averaged = [figure for figure in request.plans if figure in tables.AVERAGED]
    written = [tables.RESULTS, tables.POINTS, REPORT, *(f"{figure}.csv" for figure in averaged)]
    with request.pool() as pool:
        request, surroundings = _prepared(request, may_download=True)
        runs = request.runs
        settings = {"figures": list(request.plans), "preset": request.preset, "device": request.device}
        details = {"versions": _versions(), "runs": [run.settings for run in runs]}
        store.claim([*written, *pictures], request.inputs, settings | details)
        done = engine.finished(runs, store)
        outcomes = done | engine.carry_out(
            [run for run in runs if run not in done], store, pool, surroundings
        )
    store.tidy()
    tables.write_results(store.out, request.plans, outcomes)
    for figure in averaged:
        tables.write_means(store.out / f"{figure}.csv", request.plans[figure], outcomes)
    found = [findings.find(figure, plan, outcomes) for figure, plan in request.plans.items()]
    plots = tuple(plot for plot, _ in found if plot)
    tables.write_points(store.out, plots)
    failures = Counter(failure for run in runs if (failure := outcomes[run].failure))
    warnings = [
        Caution("failed-runs", f"{count:,} run(s) failed. {why}") for why, count in failures.most_common(5)
    ]
    return Study(
        figures=tuple(request.plans),
        preset=request.preset,
        out=str(store.out),
        runs=len(runs),
        resumed=len(done),
        failed=failures.total(),
        seconds=time.monotonic() - start,
        claims=tuple(claim for _, claims in found for claim in claims),
        files=(
            *written,
            SETTINGS,
            *(name for name in pictures if Path(name).stem in {p.name for p in plots}),
        ),
        warnings=(*warnings, *_long_plateaus(runs)),
        _plots=plots,
    )
