"""The largest inputs that gengap takes. Each is checked before the allocation that it guards."""

from gengap.errors import InputError, option

SQUARE_SIDE = 16_384  # the smaller of rows and features: one matrix of that side is decomposed
CLASSES = 10_000
CLASS_CELLS = 2e8  # rows times classes: for logistic and boosting, and for ridge beyond `MANY_CLASSES`
MANY_CLASSES = 1000  # boosting grows a tree for each in every round
GRAPH_NODES = 20_000  # operations in a network that is to be certified
SWEEP_RUNS = 100_000
BYTES_IN_MEMORY = 8 * 2**30  # a decompressed file, or an array that cannot be streamed


def check(value: float, limit: float, what: str, remedy: str) -> None:
    if value > limit:
        raise InputError(f"{what} is {value:,.0f}, above the limit of {limit:,.0f}. {remedy}")


def check_bytes(size: float, what: str) -> None:
    remedy = "Use fewer rows, or Parquet or .npy files, which ridge streams."
    check(size, BYTES_IN_MEMORY, f"The size in bytes of {what}", remedy)


def check_class_cells(rows: int, classes: int) -> None:
    remedy = "Use fewer rows, or merge classes."
    check(float(rows) * classes, CLASS_CELLS, "The number of rows times the number of classes", remedy)


def check_fit(rows: int, features: int, is_sparse: bool) -> None:
    """Refuse a ridge fit that is too large. With more features than rows, all rows are held at once."""
    remedy = (
        f"Only ridge has this limit. For classes, give {option('learner', 'logistic')}; for numbers, an "
        "estimator such as scikit-learn's Ridge. Or reduce the features, as with PCA."
    )
    check(min(rows, features), SQUARE_SIDE, "The smaller of rows and features", remedy)
    if rows <= features + 1 and not is_sparse:
        remedy = "Use fewer rows or features."
        check(8.0 * rows * features, BYTES_IN_MEMORY, f"The size in bytes of {rows:,} wide rows", remedy)
