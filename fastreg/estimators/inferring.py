"""The questions that a model with standard errors answers: tests, intervals and its summary."""

import numbers
from functools import cached_property
from typing import Any

import numpy as np

from fastreg import inputs
from fastreg.covariance.weighting import Given
from fastreg.estimators.coefficient_table import CoefficientTable, Summary, table_numbers
from fastreg.estimators.streaming import StreamingModel
from fastreg.inference import hypotheses, new_rows, variances
from fastreg.inference.estimates import Estimates
from fastreg.inference.hypotheses import WaldTest
from fastreg.inputs import column_names


class Unavailable(ValueError, AttributeError):
    """This model cannot give what was asked. As with scikit-learn's NotFittedError, `hasattr` is then False."""


class InferringModel(StreamingModel):
    stderr_: np.ndarray
    intercept_stderr_: Any
    n_dropped_: int
    _residuals: tuple[np.ndarray, int, int]  # their norms, their count and their degrees of freedom
    _estimates: dict[str, Any]  # the fields of an Estimates, as a pickle holds only plain values

    def _require_stderr(self, wanted: str) -> None:
        column_names.require_fitted(self)
        if not hasattr(self, "_residuals"):
            raise Unavailable(f"{wanted} needs standard errors; fit a {type(self).__name__}(stderr=True)")

    def _estimates_for(self, wanted: str) -> Estimates:
        self._require_stderr(wanted)
        if not hasattr(self, "_estimates"):
            raise Unavailable(f"{wanted} is not available for a model pickled by fastreg 0.1; fit it again")
        return Estimates(**self._estimates)

    def __getattr__(self, name: str) -> Any:
        # Python comes here when a property raises an AttributeError, and drops its message.
        if name in ("cov_", "r2_"):
            self._estimates_for(name)
        elif name == "df_resid_":
            self._require_stderr(name)
        return super().__getattr__(name)

    def _in_summary_order(self, slopes: np.ndarray, intercept: Any) -> np.ndarray:
        """A row for each target."""
        slopes = np.atleast_2d(slopes)
        return np.column_stack([intercept, slopes]) if self._has_intercept else slopes

    def _by_target(self, values: np.ndarray) -> Any:
        return float(values[0]) if self._one_target else values

    @property
    def df_resid_(self) -> int:
        """The rows of positive weight, less the rank of X with its intercept."""
        self._require_stderr("df_resid_")
        return self._residuals[2]

    @cached_property
    def cov_(self) -> np.ndarray:
        """The covariance matrix of the coefficients, with the intercept first. Several targets get one each."""
        estimates, has_intercept = self._estimates_for("cov_"), int(self._has_intercept)
        is_unknown = np.isnan(self._in_summary_order(self.stderr_, self.intercept_stderr_))
        matrices = variances.covariances(estimates, np.roll(is_unknown, -has_intercept, axis=1))
        matrices = np.roll(matrices, has_intercept, axis=(1, 2))
        return matrices[0] if self._one_target else matrices

    @cached_property
    def r2_(self) -> Any:
        """R² of the fitted rows, under the fit's weights. It is uncentred if there is no intercept."""
        return self._by_target(hypotheses.goodness_of_fit(self._estimates_for("r2_"))[0])

    def wald(self, R: Any, q: Any = 0) -> WaldTest:
        """Test that R @ b = q, with the model's kind of standard error.

        Parameters
        ----------
        R : matrix with a row for each restriction, or a vector for one
            Its columns are ordered as `summary()` is, with any intercept first.
        q : number, or vector with one for each row of R

        Returns
        -------
        A named tuple of the F `statistic`, its `pvalue`, `df_num` and `df_denom`.

        Examples
        --------
        >>> from fastreg import OLS
        >>> model = OLS(stderr=True).fit([[0], [1], [2], [3]], [0, 2, 1, 4])
        >>> test = model.wald([0, 1], q=2)  # is the slope 2?
        >>> round(test.statistic, 4), round(test.pvalue, 4)
        (3.0, 0.2254)
        """
        estimates = self._estimates_for("wald()")
        matrix = np.atleast_2d(inputs.finite_array("R", R))
        if matrix.shape[1] != estimates.p:
            first = ", with the intercept first" if self._has_intercept else ""
            raise ValueError(
                f"R has {matrix.shape[1]} column(s), but needs {estimates.p}: one for each coefficient{first}"
            )
        if (labels := inputs.table("R", R).labels) is not None:
            inputs.require_same_columns("R", labels, "the summary", self._terms())
        values = inputs.finite_vector("q", [q] * len(matrix) if np.isscalar(q) else q)
        if len(values) != len(matrix):
            raise ValueError(f"q has {len(values)} value(s), but R has {len(matrix)} row(s); they must match")
        test = hypotheses.wald(estimates, np.roll(matrix, -int(self._has_intercept), axis=1), values)
        return test._replace(statistic=self._by_target(test.statistic), pvalue=self._by_target(test.pvalue))

    def leverage(self, X: Any, *, sample_weight: Any = None) -> np.ndarray:
        """x (X'WX)⁻¹ x' for each row x, times its weight. For the fitted rows, that is the hat matrix's diagonal.

        Parameters
        ----------
        X : array or frame of shape (N, P)
            With the columns of the fit.
        sample_weight : vector of length N, optional
            By default 1.

        Examples
        --------
        >>> from fastreg import OLS
        >>> X = [[0], [1], [2], [3]]
        >>> OLS(stderr=True).fit(X, [0, 2, 1, 4]).leverage(X).round(6)
        array([0.7, 0.3, 0.3, 0.7])
        """
        estimates = self._estimates_for("leverage()")
        return new_rows.leverage(estimates, *self._new_rows("leverage()", X, sample_weight))

    def predict_interval(
        self, X: Any, level: float = 0.95, kind: str = "prediction", *, sample_weight: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of an interval around each prediction, both shaped as `predict(X)`.

        Parameters
        ----------
        X : array or frame of shape (N, P)
            With the columns of the fit.
        level : float
            The chance, between 0 and 1, that an interval holds its value.
        kind : "prediction" or "mean"
            For a new observation, or for the mean of such observations.
        sample_weight : vector of length N, optional
            The new observations' weights, on the scale of the fit's. By default 1.

        Examples
        --------
        >>> from fastreg import OLS
        >>> model = OLS(stderr=True).fit([[0], [1], [2], [3]], [0, 2, 1, 4])
        >>> lower, upper = model.predict_interval([[1.5]], kind="mean")
        >>> lower.round(2), upper.round(2)
        (array([-0.75]), array([4.25]))
        """
        estimates = self._estimates_for("predict_interval()")
        if not (isinstance(level, numbers.Real) and 0 < float(level) < 1):
            raise ValueError(f"level must be a number between 0 and 1, such as 0.95, but is {level!r}")
        if not isinstance(kind, str) or kind not in ("prediction", "mean"):
            raise ValueError(f"kind must be 'prediction' or 'mean', but is {kind!r}")
        rows = self._new_rows("predict_interval()", X, sample_weight)
        lower, upper = new_rows.intervals(estimates, *rows, float(level), with_noise=kind == "prediction")
        return (lower[:, 0], upper[:, 0]) if self._one_target else (lower, upper)

    def _new_rows(self, wanted: str, X: Any, sample_weight: Any) -> tuple[inputs.Table, np.ndarray | None]:
        if inputs.any_dask(X, sample_weight):
            raise TypeError(f"{wanted} is not available for Dask collections; call it on each chunk")
        features = inputs.matrix("X", inputs.keeping_sparse(X))
        column_names.check(self, features, X)
        if sample_weight is None:
            return features, None
        inputs.require_same_order(X=features, sample_weight=sample_weight)
        weights = Given("sample_weight", sample_weight).checked(features.shape[0], allow_all_zero=True)
        assert isinstance(weights, np.ndarray)
        return features, weights

    def _terms(self) -> list[Any]:
        names = getattr(self, "_labels", None) or [f"x{j}" for j in range(self.n_features_in_)]
        return ["intercept", *names] if self._has_intercept else list(names)

    def summary(self) -> Summary:
        """R², F, and each coefficient with its standard error, t, p-value and 95% interval.

        The result is a string, which a notebook shows as a table, and whose `to_frame()` gives the numbers.

        Examples
        --------
        >>> from fastreg import OLS
        >>> OLS(stderr="HC1").fit([[0], [1], [2], [3]], [0, 2, 1, 4]).summary()
        OLS: 4 observations, 2 degrees of freedom, residual std error 1.1619
        R² 0.691429, adjusted 0.537143, F(1, 2) 10.689, p-value 0.0822
        standard errors: HC1
                   coefficient  std error       t  p-value  95% from  95% to
        intercept          0.1     0.5265  0.1899    0.867   -2.1653  2.3653
        x0                 1.1    0.33645   3.269   0.0822  -0.34764  2.5476
        """
        self._require_stderr("summary()")
        values = self._in_summary_order(self.coef_, self.intercept_)
        errors = self._in_summary_order(self.stderr_, self.intercept_stderr_)
        norms, count, freedom = self._residuals
        if hasattr(self, "_estimates"):
            estimates = Estimates(**self._estimates)
            details = _details(estimates, self.n_dropped_)
            test_freedom, are_perfect = estimates.test_freedom, estimates.are_perfect()
        else:  # a model pickled by fastreg 0.1
            details, test_freedom, are_perfect = [[] for _ in norms], freedom, norms == 0
        tables = []
        for k, target in enumerate(self._target_labels or range(len(values))):
            title = type(self).__name__ + (f", target {target}" if len(values) > 1 else "")
            deviation = norms[k] / np.sqrt(freedom) if freedom > 0 else np.nan
            heading = (
                f"{title}: {count:,} observations, {freedom:,} degrees of freedom, "
                f"residual std error {deviation:.6g}"
            )
            table = table_numbers(values[k], errors[k], test_freedom, are_perfect[k])
            tables.append(CoefficientTable(target, [heading, *details[k]], self._terms(), table))
        return Summary.of(tables)


def _details(estimates: Estimates, dropped: int) -> list[list[str]]:
    """For each target, the lines between the summary's first and its table."""
    r_squared, test = hypotheses.goodness_of_fit(estimates)
    freedom, name = estimates.freedom, "R²" if estimates.has_intercept else "uncentred R²"
    adjusted = 1 - (1 - r_squared) * ((freedom + test.df_num) / freedom if freedom > 0 else np.nan)
    method = f"standard errors: {estimates.kind}"
    if test.df_denom != freedom:
        method += f", t on {test.df_denom:,} degrees of freedom"
    if dropped:
        method += f"; {dropped:,} incomplete row{'s' * (dropped != 1)} dropped"
    details = []
    for k, is_perfect in enumerate(estimates.are_perfect()):
        verdict = f"F({test.df_num}, {test.df_denom}) {test.statistic[k]:.5g}, p-value {test.pvalue[k]:.3g}"
        if is_perfect:
            verdict = f"no tests, as {'y is constant' if np.isnan(r_squared[k]) else 'the fit is perfect'}"
        details.append([f"{name} {r_squared[k]:.6g}, adjusted {adjusted[k]:.6g}, {verdict}", method])
    return details
