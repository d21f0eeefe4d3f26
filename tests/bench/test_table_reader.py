from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fastreg.catalog.table import read_table

CLEAN = "Area,Town,Rate,Price\n1200,Ames,1.5,10\n900,Ames,-2.25,20\n1500,Boone,NA,30\n800,Boone,4,40\n"
HOUSES = Path(__file__).parents[3] / "shared/data/house_prices/train.csv"
SEMICOLONS = CLEAN.replace(",", ";")


def read(folder, text, target="Price", features=None, name="sales.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(folder / name, target, features)


def assert_clean(table):
    assert table.X.tolist() == [[1, 1200, 1.5], [1, 900, -2.25], [1, 800, 4]]
    assert (table.y.tolist(), table.dropped, table.left_out) == ([10, 20, 40], 1, ["Town"])


SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).replace("30\n", "30\r"),
    "a total with no other value": CLEAN.replace("1500,Boone,NA,30", ",Total,,70"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands": CLEAN.replace("1200", '"1,200"'),
    "typeset numbers": CLEAN.replace("1200", "1\u00a0200").replace("-", "−"),
    "padded": CLEAN.replace(",", " , ").replace("Price", "PRICE"),
    "empty rows": CLEAN.replace("\n9", "\n\n,,,\n9") + ",,,\n , ,,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "title": "Sales of 2024\n\n" + CLEAN,
    "padded title": "Price,,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "quoted line break": CLEAN.replace("Boone", '"Boone,\nIowa"'),
    "spreadsheet NA": CLEAN.replace("NA", "#N/A"),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_same_table(tmp_path, form):
    assert_clean(read(tmp_path, SAVED[form], " price "))


def test_parquet(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    pd.read_csv(tmp_path / "a.csv").to_parquet(tmp_path / "a.parquet")
    assert_clean(read_table(tmp_path / "a.parquet", "price"))


@pytest.mark.parametrize("name", [None, "id"])
def test_a_parquet_index_is_a_predictor_only_on_request(tmp_path, name):
    path = tmp_path / "a.parquet"
    pd.DataFrame({"a": [1, 2, 4], "y": [1, 0, 1]}, pd.Index([7, 3, 5], name=name)).to_parquet(path)
    assert read_table(path, "y").features == ["a"]
    assert read_table(path, "y", [name or "__index_level_0__"]).X[:, 1].tolist() == [7, 3, 5]


@pytest.mark.parametrize("separator", ";\t")
def test_a_decimal_comma_in_every_column(tmp_path, separator):
    table = read(tmp_path, "a;Price\n1,5;2,25\n-3,125;4,0\n".replace(";", separator))
    assert (table.X[:, 1].tolist(), table.y.tolist()) == ([1.5, -3.125], [2.25, 4])


def test_a_category_named_average_is_no_total(tmp_path):
    assert_clean(read(tmp_path, CLEAN.replace("Ames", "Average")))


def test_names_and_paths_are_not_sql_or_patterns(tmp_path):
    (tmp_path / "it's 1.csv").write_text("other,file\n1,2\n")
    text = CLEAN.replace("Area", '"a""; DROP TABLE cells; --"')
    table = read(tmp_path, text, name="it's [1].csv")
    assert_clean(table)
    assert table.features[0] == 'a"; DROP TABLE cells; --'


def test_only_the_chosen_features_drop_rows(tmp_path):
    table = read(tmp_path, CLEAN, features=[" AREA"])
    assert (table.features, table.dropped, table.X[:, 1].tolist()) == (["Area"], 0, [1200, 900, 1500, 800])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (CLEAN.replace("900", "9oo"), {}, "'Area' holds '9oo' in row 3"),
        (CLEAN.replace("900", "inf"), {}, "'Area' holds 'inf'"),
        ("a,Price\n$5,1\n$6,2\n", {}, "holds '\\$5' in row 2"),
        ('a,Price\n"1,200",1\n"3,400",2\n', {}, "holds '1,200'.*thousands"),
        ("a;Price\n8.450;1\n950;2\n", {}, "holds '8.450', where the point may mark decimals or thousands"),
        ("a;b;Price\n1.200;1,5;1\n3.400;2,5;2\n", {}, "holds '1.200'"),
        ("a;b;Price\n1.25;1,5;1\n3.4;2,5;2\n", {}, "holds '1,5'"),
        (CLEAN + "4400,Total,3.25,100\n", {}, "row 6 .* labelled 'Total'"),
        (CLEAN + "4400,TOTAL:,3.25,100\n", {"features": ["Area"]}, "row 6 .* labelled 'TOTAL:'"),
        (CLEAN.replace("1500,Boone,NA", "2100,Ames Total,0"), {}, "row 4 .* labelled 'Ames Total'"),
        (CLEAN + "1100,Average,1.08,25\n", {}, "row 6 .* labelled 'Average'"),
        (CLEAN + "4400,Summe,1.08,100\n", {}, "row 6 .* sums of the other rows, so it seems a total"),
        (CLEAN.replace("Ames", '"Ames', 1), {}, "quotes do not pair up from line 2"),
        ("PAR1", {"name": "a.parquet"}, "cannot be read as Parquet"),
        (CLEAN, {"features": ["Town"]}, "'Town' holds 'Ames'"),
        (CLEAN, {"features": ["price"]}, "is the target"),
        (CLEAN, {"target": "Prize"}, "no column is named 'Prize'.*'Price'"),
        (CLEAN.replace("Area", "Price"), {}, "more than one column"),
        (CLEAN.replace("Boone,4", "Boone,4,5"), {}, "row 5 .* has more cells"),
        ("a,b,Price\n1,,1\n,2,2\n", {}, "no row has a value in every column"),
        ("a,Price\n", {}, "no rows below"),
        ("", {}, "empty"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
    ],
)
def test_errors_name_the_cause(tmp_path, text, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        read(tmp_path, text, **options)
    assert "\n" not in str(caught.value)


def test_faults_far_down_a_file_are_found(tmp_path):
    rows = "a,Price\n" + "1,2\n" * 50_000
    with pytest.raises(ValueError, match="'oops' in row 50002"):
        read(tmp_path, rows + "oops,2\n")
    with pytest.raises(ValueError, match=r"row 50002 .* has more cells"):
        read(tmp_path, rows + "1,2,3\n")


@pytest.mark.skipif(not HOUSES.exists(), reason="the house prices are not in ../shared/data")
def test_house_prices():
    facts = read_table(HOUSES, "saleprice", ["FullBath", "LotArea", "YearBuilt"]).describe()
    np.testing.assert_allclose(facts["coefficients"], [-1712966.04, 53655.1953, 1.68759181, 909.143374], 1e-8)
    facts = read_table(HOUSES, "SalePrice").describe()
    assert (facts["rows"], facts["dropped"], facts["rank"], len(facts["left_out"])) == (1121, 339, 36, 43)
    assert {"TotalBsmtSF", "GrLivArea"} < set(facts["dependent"])


@pytest.mark.parametrize("text", ["a,Price\n8.450,1\n950,2\n", "a;Price\n8.450;1.5\n950;2\n"])
def test_three_decimals_where_nothing_suggests_thousands(text, tmp_path):
    (tmp_path / "table.csv").write_text(text)
    assert read_table(tmp_path / "table.csv", "Price").X[:, 1].tolist() == [8.45, 950]
