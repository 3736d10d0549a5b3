"""Where LightGBM, XGBoost and CatBoost differ from scikit-learn's estimators."""

from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw

from gengap.learners.own.parts import is_of, parts, steps_of

NO_CATEGORY = "nan"  # CatBoost takes no missing values among categories
_CATBOOST_STOPPING = ("od_type", "od_wait", "od_pval", "early_stopping_rounds", "use_best_model")
_CATBOOST_COUNTS = ("n_estimators", "num_boost_round", "num_trees", "eta")
_CATBOOST_COLUMNS = {"cat_features": "get_cat_feature_indices", "text_features": "get_text_feature_indices"}
_LIGHTGBM_STOPPING = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")
_LIGHTGBM_COUNTS = ("num_iterations", "num_iteration", "n_iter", "num_trees", "num_round", "num_boost_round")


def takes_only_codes(estimator: Any) -> bool:
    return any(is_of(part, "xgboost") for part in parts(estimator))


def has_fixed_seed(part: Any) -> bool:
    """Left open, its seed is a constant of its own, and not a random one."""
    return is_of(part, "lightgbm", "xgboost", "catboost")


def fitted_columns(model: Any) -> list[Any] | None:
    """LightGBM and CatBoost make up names for an array's columns."""
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names_", None))
    if names is None or not len(names):
        return None
    is_numbered = is_of(model, "catboost") and list(names) == list(map(str, range(len(names))))
    return None if is_numbered or names[0] == "Column_0" else list(names)


def _without(settings: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in names}


def _catboost_settings(model: Any) -> dict[str, Any]:
    """Settings that repeat a CatBoost fit. Its default learning rate depends on the number of trees."""
    settings = model.get_params()
    used = model.get_all_params()
    if model.tree_count_ != used["iterations"] or model.get_best_iteration() is not None:
        settings = _without(settings, *_CATBOOST_STOPPING, *_CATBOOST_COUNTS)
        settings |= {"iterations": model.tree_count_, "learning_rate": used["learning_rate"]}
    for name, method in _CATBOOST_COLUMNS.items():
        if places := getattr(model, method)():
            settings[name] = tuple(places)
    return settings


def real_settings(model: Any) -> dict[str, Any] | None:
    """Settings that repeat a booster's training, early stopping included; None if its own would do."""
    if is_of(model, "catboost"):
        return _catboost_settings(model)
    if is_of(model, "lightgbm") and model.best_iteration_:
        kept = _without(model.get_params(), *_LIGHTGBM_STOPPING, *_LIGHTGBM_COUNTS)
        return kept | {"n_estimators": model.best_iteration_}
    if is_of(model, "xgboost") and hasattr(model, "best_iteration"):
        stopped = {"n_estimators": model.best_iteration + 1, "early_stopping_rounds": None, "callbacks": None}
        return model.get_params() | stopped
    return None


def may_be_loaded(model: Any) -> bool:
    """XGBoost's `load_model` sets these two, and restores no depth and no learning rate."""
    return is_of(model, "xgboost") and model.booster is not None and model.base_score is not None


def _holds_text(column: Any, trees: Any) -> bool:
    """Objects such as Decimals are numbers; and so, to scikit-learn's own trees, is text that spells them."""
    try:
        column.astype(float)
    except (TypeError, ValueError):
        return any(isinstance(cell, str) for cell in column)
    return has_fixed_seed(trees) and any(isinstance(cell, str) for cell in column)


def _as_pandas(frame: Any) -> Any:
    return nw.from_native(frame, eager_only=True).to_pandas()


@dataclass(frozen=True)
class Categories:
    """A frame's columns of text, for trees that come first and take them only as categories."""

    trees: Any
    types: dict[Any, Any]

    @classmethod
    def of(cls, estimator: Any, x: Any) -> Self:
        """`x` holds the training rows. XGBoost needs their categories in every frame."""
        trees = steps_of(estimator)[0]
        takes_them = has_fixed_seed(trees) or getattr(trees, "categorical_features", None) is not None
        if not takes_them or not hasattr(x, "columns"):
            return cls(trees, {})
        objects = _as_pandas(x).select_dtypes(["object", "string"])
        texts = [name for name in objects if _holds_text(objects[name], trees)]
        is_fixed = is_of(trees, "xgboost")
        return cls(
            trees, {name: objects[name].astype("category").dtype if is_fixed else None for name in texts}
        )

    def __call__(self, x: Any) -> Any:
        x = _as_pandas(x) if self.types else x
        for name, kind in self.types.items():
            if is_of(self.trees, "catboost"):
                x[name] = x[name].fillna(NO_CATEGORY).astype(str)
            elif kind is None:
                x[name] = x[name].astype("category")
            else:
                x[name] = x[name].where(x[name].isin(kind.categories)).astype(kind)
        return x

    def declare(self) -> None:
        """Tell an unfitted booster which columns are categories, unless the user has."""
        if self.types and is_of(self.trees, "xgboost"):
            self.trees.set_params(enable_categorical=True)
        is_catboost = is_of(self.trees, "catboost")
        if self.types and is_catboost and not self.trees.get_params().keys() & _CATBOOST_COLUMNS.keys():
            self.trees.set_params(cat_features=tuple(self.types))
