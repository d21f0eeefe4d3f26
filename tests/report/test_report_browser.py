"""The page in chromium, wide and narrow, with and without its script."""

import os
import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from planted import HOSTILE

from fastreg import report
from fastreg.bench.results import Run

pytest.importorskip("selenium")
from selenium import webdriver
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --disable-dev-shm-usage"
SCREENS = {"wide": (1400, 900), "narrow": (375, 667)}
VISIBLE = "[...document.querySelectorAll(arguments[0])].filter(each => each.checkVisibility())"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (CHROMIUM and DRIVER), reason="chromium or its driver is not installed"),
]


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for flag in FLAGS.split():
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


class Page:
    def __init__(self, browser, width, height):
        self.browser, self.height = browser, height
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)

    def open(self, folder, script=True):
        self.browser.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not script})
        self.browser.get("about:blank")
        self.browser.get((folder / "index.html").as_uri())

    def visible(self, selector):
        return self.browser.execute_script(f"return {VISIBLE}", selector)

    def texts(self, selector):
        """In one script, since a chart may be redrawn between two."""
        return self.browser.execute_script(f"return {VISIBLE}.map(each => each.textContent.trim())", selector)

    def pick(self, name, text):
        Select(self.browser.find_element("name", name)).select_by_visible_text(text)

    def follow(self, selector, text, until):
        self.visible(selector)[self.texts(selector).index(text)].click()
        WebDriverWait(self.browser, 30).until(lambda _: self.visible(until))

    def overflow(self):
        return self.browser.execute_script(
            "const r = document.documentElement; return r.scrollWidth - r.clientWidth"
        )

    def lines(self, chart):
        return {line.get_attribute("data-name") for line in chart.find_elements("css selector", ".line")}


@pytest.fixture(params=SCREENS)
def page(browser, planted_report, request):
    page = Page(browser, *SCREENS[request.param])
    page.open(planted_report)
    yield page
    assert page.overflow() == 0
    assert browser.get_log("browser") == []


def test_the_first_screen_holds_the_answer_the_call_and_the_bars(page):
    assert page.texts(".headline") == ["Use auto: it takes 660 µs and keeps 15.0 correct digits."]
    assert page.texts(".answer .call") == ["solve('auto')"]
    assert page.texts(".ranking tbody th a") == ["auto", "normal_equations", "gelsy", "naive", HOSTILE]
    assert page.texts(".ranking .digits") == ["15.0", "14.0", "15.0", "14.0", "2.0"]
    last = page.visible(".ranking .bar")[-1].rect
    assert last["y"] + last["height"] < page.height and last["width"] > 50
    assert len(page.visible(".ranking tbody tr:first-child .bar i")) == 3


def test_the_answer_follows_the_size_the_data_and_the_digits(page):
    page.pick("size", "100 × 8")
    assert page.texts(".answer .call") == ["solve('normal_equations')"]
    assert "not safe on all data" in page.texts(".warning")[0]
    page.pick("variant", "condition 1e8")
    assert page.texts(".answer .call") == ["solve('auto')"]
    page.pick("digits", "6")
    assert page.texts(".answer .call") == ["solve('gelsy')"]
    assert page.texts(".ranking tbody tr:not(.short) th a") == ["gelsy", "auto"]
    assert page.visible(".ranking tbody tr")[1].get_attribute("textContent").count("1.37×") == 1


def test_one_problem_shows_at_a_time_and_its_address_keeps_the_choice(page):
    page.pick("problem", "sort")
    assert page.texts(".headline") == ["builtin is the fastest, at 1 ms."]
    page.pick("variant", f"order={HOSTILE}")
    page.browser.refresh()
    assert page.texts(".headline") == ["mine is the fastest, at 3 ms."]
    assert not page.visible("svg") and not page.visible("[name=digits], [name=size]")


def test_a_contenders_source_is_one_click_away(page):
    page.pick("size", "100 × 8")
    page.follow(".ranking th a", "gelsy", until=".contender pre")
    assert page.visible(".contender pre")[-1].text == "def solve():\n    return 'gelsy'"
    assert page.texts(".contender[open] summary span") == ["About gelsy"]
    assert page.texts(".answer .call") == ["solve('normal_equations')"]


def test_lines_have_labels_that_lie_apart_and_slope_guides(page):
    chart = page.visible(".growth svg")[0]
    labels = [label.rect for label in chart.find_elements("css selector", ".label")]
    heights = sorted(label["y"] for label in labels)
    assert len(labels) == 5 and min(b - a for a, b in pairwise(heights)) > 9
    assert max(label["x"] + label["width"] for label in labels) <= chart.rect["x"] + chart.rect["width"]
    assert "N²" in chart.text


def test_a_line_switches_off_and_values_show_against_any_baseline(page):
    page.visible(".growth button[title=naive]")[0].click()
    assert [page.lines(chart) for chart in page.visible(".growth svg")] == [
        {"auto", "normal_equations", "gelsy", HOSTILE}
    ] * 2

    def values_at_the_right_edge():
        chart = page.visible(".growth svg")[0]
        page.browser.execute_script("arguments[0].scrollIntoView()", chart)
        webdriver.ActionChains(page.browser).move_to_element_with_offset(
            chart, chart.rect["width"] // 2 - 9, 0
        ).perform()
        return page.texts(".tooltip caption") + page.texts(".tooltip td + td")

    assert values_at_the_right_edge() == ["N = 100,000", "6.41 ms", "2.56 ms", "660 µs", "1 µs, wrong"]
    Select(page.visible(".growth select")[0]).select_by_value("normal_equations")
    assert values_at_the_right_edge() == ["N = 100,000", "2.5×", "1.00×", "0.26×", "0.00039×, wrong"]


@pytest.mark.parametrize(("tab", "expected"), [("Overview", "0.32× (a loss)"), ("Machine", HOSTILE)])
def test_the_other_views(page, tab, expected):
    page.follow("nav a", tab, until=f"#{tab.lower()}")
    assert expected in page.texts("td") and not page.visible(".ranking")


def test_a_change_leads_to_its_history(page, planted, tmp_path):
    result = planted.results[0]
    slower = replace(result, seconds=2 * result.seconds, spread=[2 * time for time in result.spread])
    report.draw([Run([result], label="old"), Run([slower], label="new")], tmp_path)
    page.open(tmp_path)
    assert page.texts(".headline") == ["1 case in both: 1 slower."]
    page.follow("td a", "ols", until=".history svg")
    assert page.texts(".history h3") == ["History at 100 × 8, correlated"]


def test_without_the_script_the_answers_and_matplotlibs_plots_remain(page, planted_report):
    page.open(planted_report, script=False)
    assert page.texts(".headline") == ["Use auto: it takes 660 µs and keeps 15.0 correct digits."]
    assert [image.get_property("naturalWidth") > 0 for image in page.visible("img")] == [True] * 6
    page.follow("#problem-links a", "sort", until="#p1")
    page.visible(".others summary")[0].click()
    assert page.texts(".headline") == ["builtin is the fastest, at 1 ms.", "mine is the fastest, at 3 ms."]
