from pathlib import Path

import pytest


@pytest.fixture
def kaggle_folder():
    folder = Path(__file__).parents[3] / "shared" / "data" / "house_prices"
    if not folder.is_dir():
        pytest.skip("the house prices are not in ../shared/data")
    return folder
