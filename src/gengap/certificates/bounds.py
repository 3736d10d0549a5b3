"""The table of bounds: what each is about, what it assumes, and the function that computes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from gengap.certificates import geometric, held_out
from gengap.certificates.claims import INDEPENDENT, Bound, Claim, Found, Kind
from gengap.certificates.evidence import Evidence

Comparands = tuple[float | None, float]  # a quantity on these rows, and for the best constant predictor


def _error(known: Evidence) -> Comparands:
    return known.test.error, known.constant_error


def _gap(known: Evidence) -> Comparands:
    return None if known.gap is None else abs(known.gap), known.constant_error


def _rate(known: Evidence) -> Comparands:
    labelled = known.subject.classes and known.test.y is not None
    return float(known.mistakes.mean()) if labelled else None, known.constant_rate


@dataclass(frozen=True)
class Recipe:
    """One row of the table."""

    title: str  # in tables and charts
    compute: Callable[[Evidence], Found]
    method: str
    kind: Kind = "deterministic"
    quantity: str = "test error"
    comparands: Callable[[Evidence], Comparands] = _error
    assumes: str = "Nothing: it is about these rows only."
    premise: str = ""  # besides what the rows' own bound assumes
    subject: str = ""  # of the sentence that states it, if a report may open with it

    def bound(self, known: Evidence) -> Bound:
        measured, trivial = self.comparands(known)
        level = known.premises.level
        blank = Bound(None, self.kind, self.quantity, self.assumes, measured=measured, method=self.method)
        claim = Claim(self.quantity, lambda _: self.compute(known), trivial, self.comparands is _rate)
        bound = claim.bound(level, replace(blank, level=level) if self.kind == "probabilistic" else blank)
        return replace(bound, assumes=bound.assumes + self.premise)


_on_gap = partial(Recipe, quantity="absolute gap", comparands=_gap)
_on_rate = partial(
    Recipe, kind="probabilistic", quantity="future error rate", comparands=_rate, assumes=INDEPENDENT
)
_CHAMFER = "Chen et al., Eq. 1.19"
_DIAMETER = "Chen et al., Eq. 1.17"
RECIPES = {
    "held_out_error_rate": _on_rate(
        "New rows, from the test set", held_out.error_rate, "Clopper–Pearson", subject="error rate"
    ),
    "disagreement": _on_rate(
        "New rows, from a stand-in",
        held_out.disagreement,
        "disagreement with a stand-in",
        subject="error rate",
    ),
    "drift_error_rate": _on_rate(
        "New rows, after drift",
        held_out.drift_error_rate,
        "margins and Clopper–Pearson",
        quantity="future error rate after drift",
        subject="error rate",
    ),
    "held_out_loss": Recipe(
        "New rows' squared error",
        held_out.loss,
        "empirical Bernstein",
        "probabilistic",
        "future test error",
        assumes=INDEPENDENT,
        premise=" No loss can exceed its range.",
        subject="squared error",
    ),
    "pointwise": Recipe(
        "These rows, each from its nearest training row",
        geometric.pointwise,
        "the Lipschitz constant, row by row",
        subject="On these rows, the test error",
    ),
    "chamfer": Recipe("These rows, from their mean distance to training rows", geometric.chamfer, _CHAMFER),
    "chamfer_recentred": Recipe(
        "These rows, from that distance, with the data centred",
        partial(geometric.chamfer, recentred=True),
        _CHAMFER,
    ),
    "diameter": _on_gap("The gap, from the width of the data", geometric.diameter, _DIAMETER),
    "diameter_recentred": _on_gap(
        "The gap, from that width, with the data centred",
        partial(geometric.diameter, recentred=True),
        _DIAMETER,
    ),
    "unlabelled": Recipe(
        "These rows, without their labels",
        geometric.unlabelled,
        "the Lipschitz constants of the model and the labels",
        assumes="Labels are a noiseless function of the inputs, with the stated Lipschitz constant.",
        subject="If the labels are as smooth as stated, the test error",
    ),
    "drift": Recipe(
        "These rows, after drift",
        geometric.drift,
        "the Lipschitz constant",
        quantity="test error after drift",
        assumes="No input moves by more than the stated distance, and no label changes.",
        subject="Within the stated drift, the test error",
    ),
    "vc": _on_gap(
        "The gap, from the number of weights",
        geometric.vc,
        "Chen et al., Eq. 2.1",
        "heuristic",
        assumes="One distribution for both sets. Its constants are unknown: it is an order of magnitude.",
    ),
}
