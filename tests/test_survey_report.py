"""The report, in a real browser."""

import io

import numpy as np
import pytest
from matplotlib.image import imread
from pytest import approx

import browser
from abrnet.survey import Survey
from abrnet.survey.history import History, Scene
from abrnet.survey.report import to_html
from abrnet.survey.waterfall import Waterfall
from scenes import noise
from survey_messages import CENTRE, DATE, RATE, Sent, logged, signals

HOSTILE = '</script><img src=x onerror="alert(1)"><a href="http://127.0.0.1:9/">$script'
CARRIER = Sent("QPSK", -300e3, 60e3, 0, 4, {"symbol_rate": 50e3})
REMOTE = [Sent("GFSK", 100e3, 28e3, 0.1 + 0.4 * n, 0.1, {"snr_db": 10.0 + n}) for n in range(10)]


@pytest.fixture(scope="module")
def chromium():
    if not browser.CHROMIUM:
        pytest.skip("Chromium is not installed")
    with browser.chromium() as running:
        yield running


def surveyed(streams, limit=50_000):
    survey = Survey(history=History(limit))
    for source, stream in streams.items():
        for result in stream:
            survey.add(result, source)
    return survey


def saved(survey, folder):
    (folder / "report.html").write_bytes(to_html(survey, survey.rows()))
    return folder / "report.html"


def pixel(page, x, y):
    """Where a point of the spectrogram is in the window."""
    return page.evaluate(
        """([x, y]) => {
            const {xaxis, yaxis} = plot._fullLayout, {left, top} = plot.getBoundingClientRect();
            return [left + xaxis._offset + xaxis.d2p(x), top + yaxis._offset + yaxis.d2p(y)];
        }""",
        [x, y],
    )


def details_at(page, x, y):
    page.mouse.move(*pixel(page, x, y))
    return page.locator("#details").text_content() if page.locator("#details").is_visible() else None


def column(page, key):
    return page.locator(f"td.{key}").all_text_contents()


def test_a_recordings_page_zooms_tells_and_sorts(chromium, tmp_path):
    survey = surveyed({"band.cu8": signals([CARRIER, *REMOTE], 4)})
    samples = noise(4_000_000, 0)
    samples[2_000_000:3_000_000] += 3 * np.exp(
        2j * np.pi * np.cumsum(np.resize(np.linspace(0.28, 0.32, 64), 1_000_000))
    )
    waterfall = Waterfall(CENTRE - RATE / 2, CENTRE + RATE / 2, 64, 1 << 14)
    waterfall.add(samples, 0.0, CENTRE, RATE)
    survey.history.waterfalls[Scene("band.cu8", "Hz", False)] = waterfall

    with browser.opened(chromium, saved(survey, tmp_path)) as page:
        page.wait_for_selector("#plot image")
        screen = imread(io.BytesIO(page.screenshot()))[..., :3].mean(-1)
        lit, *dark = (
            screen[round(y), round(x)]
            for x, y in (pixel(page, *at) for at in [(2.5, 434.22), (1.5, 434.22), (2.5, 433.72)])
        )
        assert lit > 0.55 and max(dark) < 0.3

        assert details_at(page, 1.35, 434.02).splitlines() == [
            *("GFSK, 90% confident", "434.02 MHz, 28 kHz wide", "100 ms from 1.3 s", "SNR 13.0 dB", "band.cu8")
        ]
        assert "Symbol rate 50 kBd" in details_at(page, 2, 433.62)
        assert details_at(page, 1.55, 434.02) is None

        corners = pixel(page, 1, 434.1), pixel(page, 2, 433.9)
        page.mouse.move(*corners[0])
        page.mouse.down()
        page.mouse.move(*corners[1], steps=3)
        page.mouse.up()
        page.wait_for_selector("#plot .xtick text:text-is('1.2')")
        assert page.evaluate("plot.layout.xaxis.range") == approx([1, 2], abs=0.02)
        assert "SNR 14.0 dB" in details_at(page, 1.75, 434.02)

        assert column(page, "label") == ["QPSK", "GFSK"] and column(page, "occupancy") == ["100%", "25%"]
        page.click("th.occupancy")
        assert column(page, "label") == ["GFSK", "QPSK"]
        page.click("th.occupancy")
        assert column(page, "label") == ["QPSK", "GFSK"]
        page.click("td.label >> text=QPSK")
        assert np.mean(page.evaluate("plot.layout.yaxis.range")) == approx(433.62)
        page.fill("#filter", "fsk")
        assert column(page, "label") == ["GFSK"]

        areas = page.evaluate(
            "plot.data.filter(t => t.stackgroup).map(t => [t.name, t.x[1] * t.y.reduce((a, b) => a + b)])"
        )
        assert dict(areas) == approx({"FSK": 1, "PSK": 4}, rel=0.01)


def test_receivers_share_a_clock_and_their_names_stay_text(chromium, tmp_path):
    hourly = [Sent(HOSTILE, 1e5, 28e3, 3600 * n, 600) for n in range(3)]
    streams = {HOSTILE: logged(signals(hourly, 9000, interval=300)), "shed": logged(signals([CARRIER], 4, run="b"))}
    with browser.opened(chromium, saved(surveyed(streams), tmp_path), timezone_id="Asia/Tokyo") as page:
        page.wait_for_selector(browser.DRAWN)
        assert page.locator("option").all_text_contents() == ["All sources", HOSTILE, "shed"]
        assert column(page, "sources") == ["shed", HOSTILE] and column(page, "label") == ["QPSK", HOSTILE]
        assert HOSTILE in page.locator(".legendtext").all_text_contents()
        assert DATE == 1_800_000_000 and column(page, "first_seen") == ["2027-01-15 08:00:00"] * 2
        told = details_at(page, "2027-01-15 09:05", 434.02)
        assert told.count(HOSTILE) == 2 and "600 s from 2027-01-15 09:00:00.000 UTC" in told
        assert page.locator("img, #plot a[*|href]").count() == 0
        page.select_option("#scene", label="shed")
        assert "QPSK" in details_at(page, 2, 433.62)


def test_a_silent_band_has_a_page_too(chromium, tmp_path):
    with browser.opened(chromium, saved(surveyed({"log": signals([], 1)}), tmp_path)) as page:
        assert page.text_content("#summary") == "0 emitters, 0 transmissions"


def test_a_long_history_is_thinned_but_keeps_rare_emitters_and_all_activity():
    busy = [Sent("GFSK", 1e5, 28e3, 0.1 * n, 0.02) for n in range(2000)]
    rare = [Sent("OOK", -1e5, 5e3, 40 * n, 0.5) for n in range(5)]
    history = surveyed({"log": signals(busy + rare, 200, interval=10)}, limit=100).history
    starts = [[box.start for box in history.boxes() if box.label == label] for label in ("GFSK", "OOK")]
    assert 45 <= len(starts[0]) <= 95 and np.ptp(np.diff(starts[0])) < 1e-6 and starts[0][-1] > 190
    assert len(starts[1]) == 5
    (activity,) = history.activity.values()
    assert sum(activity.seconds.values()) == approx(42.5) and len(activity.seconds) < 420


@pytest.mark.parametrize("chunk", [777, 1 << 17])
def test_a_short_burst_stays_in_its_place_in_a_long_spectrogram(chunk):
    samples = noise(1_000_000, 1)
    samples[700_000:700_300] += 10 * np.exp(2j * np.pi * 0.25 * np.arange(300))
    waterfall = Waterfall(0, 2e6, 128, 1 << 12)
    for start in range(0, len(samples), chunk):
        waterfall.add(samples[start : start + chunk], 50 + start / RATE, 1.5e6, RATE)
    shades = waterfall.shades()
    row, column = np.unravel_index(np.argmax(shades), shades.shape)
    assert (2e6 * (1 - row / 128), waterfall.start, waterfall.end) == approx((1.75e6, 50, 51), rel=0.02)
    assert 50 + (column + 0.5) / shades.shape[1] * (waterfall.end - 50) == approx(50.7, abs=0.02)
    assert shades[:64].all() and not shades[64:].any()


def test_boxes_too_close_to_tell_apart_are_drawn_as_one_until_zoomed_into(chromium, tmp_path):
    bursts = [Sent("GFSK", 100e3, 28e3, 0.05 * n, 0.01) for n in range(2000)]
    drawn = "plot.data[0].x.filter(x => x === null).length"
    with browser.opened(chromium, saved(surveyed({"band.cu8": signals(bursts, 100)}), tmp_path)) as page:
        page.wait_for_selector(browser.DRAWN)
        assert page.evaluate(drawn) == 1
        page.evaluate("Plotly.relayout(plot, {'xaxis.range': [50, 51]}).then(() => null)")
        assert page.evaluate(drawn) == 2000
