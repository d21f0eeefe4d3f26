"""`rolling_ols`: which rows are in each window, and with what weights."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fastreg

N = 150
ONES = np.ones((N, 1))  # so that each fit is its window's weighted mean
_rng = np.random.default_rng(1)
Y, GROUPS = _rng.standard_normal(N), _rng.integers(0, 3, N)
HOURS = np.cumsum(_rng.choice([0, 1, 1, 2, 5, 40], N))
DATES = np.datetime64("2024-03-30T00") + HOURS


def means(times, window=np.inf, half_life=np.inf, groups=ONES[:, 0]):
    ages = times[:, None] - times
    weights = np.tril((ages < window) & (groups[:, None] == groups)) * 0.5 ** (np.abs(ages) / half_life)
    return weights @ Y / weights.sum(axis=1)


@pytest.mark.parametrize("method", fastreg.methods("rolling_ols"))
@pytest.mark.parametrize("window", [1, 2, 17, N, 10**30, None])
def test_windows_of_rows(window, method):
    fits = fastreg.rolling_ols(ONES, Y, window, method=method)
    assert fits.coef[:, 0] == pytest.approx(means(np.arange(N), window or np.inf))
    assert np.array_equal(fits.count, np.arange(1, N + 1).clip(max=min(window or N, N)))


@pytest.mark.parametrize("method", fastreg.methods("rolling_ols"))
def test_windows_of_time_within_groups(method):
    fits = fastreg.rolling_ols(ONES, Y, 48, times=HOURS, groups=GROUPS, method=method)
    assert fits.coef[:, 0] == pytest.approx(means(HOURS, 48, groups=GROUPS))


@pytest.mark.parametrize(
    ("times", "window", "half_life"),
    [
        (HOURS, 47.5, 3.5),
        (HOURS / 4 - 99, 12, 0.875),
        (HOURS.astype(np.uint16), 48, 3.5),
        (DATES, "2D", "210min"),
        (DATES.astype("datetime64[ns]"), np.timedelta64(2, "D"), datetime.timedelta(hours=3.5)),
        (DATES - DATES[0], "48h", "210 min"),
        (DATES.tolist(), "2d", "210min"),
        (pd.DatetimeIndex(DATES, tz="UTC").tz_convert("Europe/Paris"), pd.Timedelta(days=2), "210min"),
        (pl.Series(DATES.astype("datetime64[ms]")), "2d", "210min"),
    ],
)
def test_times_of_every_type(times, window, half_life):
    fits = fastreg.rolling_ols(ONES, Y, window, times=times, half_life=half_life)
    assert fits.coef[:, 0] == pytest.approx(means(HOURS, 48, 3.5), rel=1e-11)


def test_a_window_longer_than_the_times_can_count():
    fits = fastreg.rolling_ols(ONES, Y, "999999D", times=DATES.astype("datetime64[ns]"))
    assert fits.coef[:, 0] == pytest.approx(means(HOURS))


def test_half_life_in_rows_of_each_group():
    places = pd.Series(GROUPS).groupby(GROUPS).cumcount().to_numpy()
    fits = fastreg.rolling_ols(ONES, Y, half_life=0.3, groups=GROUPS)
    assert fits.coef[:, 0] == pytest.approx(means(places, half_life=0.3, groups=GROUPS), rel=1e-11)


def test_ragged_histories():
    ragged = pd.DataFrame(
        {"early": np.where(HOURS < 500, Y, np.nan), "late": np.where(HOURS > 300, Y, np.nan)}, DATES
    )
    fits = fastreg.rolling_ols(ONES, ragged, 10, min_rows=4, missing="drop")
    expected = ragged.rolling(10, min_periods=4).mean()
    assert fits.coef[:, 0] == pytest.approx(expected.to_numpy(), nan_ok=True)
    assert np.array_equal(fits.count, ragged.rolling(10, min_periods=0).count())
    late = fits.to_frame().xs("late", level="target")["x0"]
    pd.testing.assert_series_equal(late, expected["late"], check_names=False)


def test_the_frame_keeps_the_index():
    data = pd.DataFrame({"one": 1.0, "y": Y}, pd.Index(DATES, name="when"))
    fits = fastreg.rolling_ols(data[["one"]], data["y"], "12h", times=data.index)
    pd.testing.assert_series_equal(fits.to_frame()["one"], data["y"].rolling("12h").mean(), check_names=False)
    assert fits.to_frame("polars").columns == ["one", "rank", "count"]
    assert np.array_equal(fits.keys, np.arange(N))


def test_one_warning_names_the_first_dependent_window():
    with pytest.warns(
        fastreg.RankWarning, match="141 of 150 windows, first in the window that ends at row 9"
    ):
        fits = fastreg.rolling_ols(np.arange(N)[:, None] < 5, Y, 5)
    assert fits.coef[9:].tolist() == [[0]] * 141


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 0}, "window must be positive"),
        ({"window": 2.5}, "window must be a whole number of rows"),
        ({"window": True}, "window must be a number"),
        ({"window": "3D"}, "needs times that hold dates"),
        ({"window": 3, "times": DATES}, "window must be a duration"),
        ({"window": "3 months", "times": DATES}, "window must be a whole number and one of"),
        ({"window": np.timedelta64(1, "M"), "times": DATES}, "window must have a fixed length"),
        ({"half_life": np.nan}, "half_life must be positive"),
        ({"half_life": 1e-300}, "half_life is 1e-300, which is too short"),
        ({"half_life": 2, "method": "numba"}, "half_life needs method='auto'"),
        ({"times": HOURS[1:]}, r"times must have shape \(150,\)"),
        ({"times": pd.DataFrame({"a": HOURS, "b": HOURS})}, r"times must have shape \(150,\)"),
        ({"times": np.ma.array(HOURS, mask=np.arange(N) == 3)}, "times has a masked .* at row 3"),
        ({"times": np.arange(N) % 100}, "times goes back at row 100"),
        ({"times": np.where(np.arange(N) == 3, np.nan, HOURS)}, "times contains NaN .* at row 3"),
        (
            {"times": np.where(np.arange(N) == 3, np.datetime64("NaT"), DATES)},
            "times has a missing value .* row 3",
        ),
    ],
)
def test_bad_windows_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fastreg.rolling_ols(ONES, Y, **options)


@pytest.mark.parametrize("window", [10, 30_000, None])
def test_memory_stays_near_the_size_of_the_result(window, rng):
    X, y = rng.standard_normal((60_000, 6)), rng.standard_normal(60_000)
    fastreg.rolling_ols(X, y, window)  # compiling takes memory too
    tracemalloc.start()
    fits = fastreg.rolling_ols(X, y, window)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * fits.coef.nbytes
