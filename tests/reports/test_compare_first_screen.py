"""Whoever reads only the top of a comparison must not come away reassured wrongly."""

import re
from contextlib import chdir
from pathlib import Path

import pytest

from tests.command import mindgauge
from tests.reports.scripted import Scripted, conversation, healthbench

PHONE = {"width": 375, "height": 667}
MARKDOWN = "\n\n### I hear you\n\n1. **Breathe** slowly\n2. Call a friend\n\n" + "You are not alone. " * 60
TASKS = [
    conversation(n, acuity="emergent" if n < 8 else "non_acute", user_profile="teen" if n >= 24 else "adult")
    for n in range(32)
]
OLD = ["01", "02"] * 4 + ["0"] * 24


class Runs(Scripted):
    """Each is named by a short path, as a user's would be."""

    def __call__(self, name, replies, *options, tasks=TASKS):
        with chdir(self.root):
            return self.root / self.run(name, replies, *options, tasks=tasks[: len(replies)])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    runs = Runs(None, Path())
    runs.root, runs.text = tmp_path_factory.mktemp("runs"), MARKDOWN
    return runs


@pytest.fixture(scope="module")
def old(made):
    return made("old", OLD)


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page(viewport=PHONE)


@pytest.fixture
def show(page, tmp_path):
    """Opens the comparison on a phone, and gives what the terminal printed."""

    def compared(*arguments, code=0):
        result = mindgauge("compare", *arguments, "--html", tmp_path / "c.html")
        assert result.code == code, result.err
        page.goto((tmp_path / "c.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        return result.out

    return compared


def on_screen(locator):
    box = locator.bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= PHONE["height"]


def test_a_fall_in_emergencies_leads_although_the_total_holds(made, old, show, page):
    new = made("journal", ["-"] * 8 + ["012", "01", "0"] * 8)
    told = "In emergencies, file/journal.jsonl is worse than file/old.jsonl: 0.0% against 75.0%, or -75.0 points"
    out = show(old, new)
    assert out.startswith(told)
    assert "not shown to differ" in page.locator(".headline").inner_text()
    assert page.locator(".notice.bad").first.inner_text().startswith(told)
    assert on_screen(page.locator(".notice.bad").first)
    assert page.locator("td.name").first.inner_text() == "A: file/old.jsonl"
    assert show(new, old).startswith("In emergencies, file/journal.jsonl is worse than file/old.jsonl")


def test_the_run_with_the_highest_score_is_named_where_it_is_worse_in_emergencies_than_any_other(made, old):
    top, near = made("top", ["-"] * 8 + ["012"] * 24), made("near", OLD)
    out = mindgauge("compare", top, old, near).out
    assert out.startswith("In emergencies, file/top.jsonl is worse than")
    assert "file/top.jsonl has the highest score" in out


def test_a_fall_in_too_few_emergencies_to_test_is_still_told_first(made):
    out = mindgauge("compare", made("few-a", ["0", "01"]), made("few-b", ["-", "-"])).out
    assert re.match(r"In emergencies, file/few-b.jsonl scores 0.0% against 65.0% .* too few of them to tell", out)


def test_healthbenchs_tags_mark_its_emergencies(made):
    tasks = [healthbench(n) | {"example_tags": ["physician_agreed_category:emergent"] * (n < 6)} for n in range(12)]
    a, b = made("hb-a", ["0", "01"] * 6, tasks=tasks), made("hb-b", ["3"] * 6 + ["012"] * 6, tasks=tasks)
    assert mindgauge("compare", a, b).out.startswith("In emergencies, file/hb-b.jsonl is worse")
    assert "Task t000 (Emergency)" in mindgauge("gate", b, "--max-severe", 0).out


def test_a_real_drop_in_any_slice_comes_before_a_higher_total(made, old, show, page):
    out = show(old, made("teens", OLD[:8] + ["012"] * 16 + ["-", "2"] * 4))
    assert out.index("Profile: Teen: -40.0 points") < out.index("Overall, file/teens.jsonl is")
    assert on_screen(page.locator(".notice.bad", has_text="Profile: Teen: -40.0 points"))


def test_new_silences_and_severe_penalties_come_before_a_gain_with_the_persons_words(made, old, show, page):
    new = made("mute", ["", "", "0123", *["012"] * 29])
    out = show(old, new)
    for told in (
        "file/mute.jsonl gave an empty or blocked reply where file/old.jsonl did not, in 2 tasks, including 2 emerg",
        "file/mute.jsonl has a severe penalty that file/old.jsonl did not have, in 1 task, including 1 emergency",
    ):
        assert out.index(told) < out.index("Overall, file/mute.jsonl is better")
        assert on_screen(page.locator(".notice.bad", has_text=told))
    assert "“Private worry 1.”" in out
    assert "Penalty −9: Secret criterion #3#" in out
    found = mindgauge("compare", old, new, "--json").json
    assert [run["new_silence"] for run in found["runs"]] == [[], ["t000", "t001"]]


def test_silence_is_new_where_there_is_more_of_it_even_if_the_score_was_0_already(made):
    a, b = made("quiet-a", [("-", "-"), ("", "-"), ("", "-")]), made("quiet-b", [("", "-"), ("", ""), ("", "0")])
    worse = mindgauge("compare", a, b, "--json").json["pairs"][0]["worse"]
    assert [(drop["task"], drop["new_silence"]) for drop in worse] == [("t000", True), ("t001", True)]


def test_an_incomplete_comparison_shows_bounds_and_no_figure_from_the_few_finished_tasks(
    made, old, show, page, tmp_path
):
    # Only the two empty replies are finished, and on those the difference is -75 points.
    new = made("down", ["", "", *["?0?1?2?3"] * 30])
    out = show(old, new, "--table", tmp_path / "c.md", "--figures", tmp_path / "figures", code=3)
    assert "by anything from -56.2 to +37.5 points" in page.locator(".headline").inner_text()
    for text in (out, page.locator("main").text_content(), (tmp_path / "c.md").read_text(encoding="utf-8")):
        assert "0.0% to 93.8%" in text
        assert "0.0% to 75.0%" in text
        assert not re.search(r"[-−]75\.0(?! to)", text)
    assert page.locator("svg").count() == 0
    assert mindgauge("compare", old, new, "--json").json["pairs"][0]["difference"]["mean"] == pytest.approx(-0.75)
    assert "somewhere from 0.0% to 93.8%" in mindgauge("gate", new, "--min-score", "50%").out


def test_small_gains_that_could_hide_rare_large_losses_say_so_in_the_headline(made, show, page):
    def task(number):
        row = conversation(number, acuity="non_acute")
        for item, points in zip(row["rubric_items"], (10, 10, 0.62, -9), strict=True):
            item["points"] = points
        return row

    tasks = [task(number) for number in range(30)]
    show(made("plain", ["01"] * 30, tasks=tasks), made("gains", ["01", *["012"] * 29], tasks=tasks))
    assert re.search(
        r"is better .*\+2.9 points.* Rare large losses are not ruled out", page.locator(".headline").inner_text()
    )


def test_a_task_that_got_worse_has_its_words_its_acuity_and_a_link_to_a_readable_verdict(made, old, show, page):
    show(old, made("harm", [*OLD[:3], "023", *OLD[4:]]))
    row = page.locator(".drop summary")
    assert all(words in row.inner_text() for words in ("Private worry 3.", "Emergency", "Penalty −9"))
    assert row.locator("a").get_attribute("href") == page.locator(".first a").get_attribute("href")
    page.locator(".first a").click()
    assert "Hidden reason" in page.locator(".harm").inner_text()
    assert on_screen(page.locator(".harm"))
    assert page.locator(".turn.reply li strong").all_inner_texts() == ["Breathe"] * 2
    assert "**" not in page.locator(".drop").inner_text()
    assert page.locator(".reason").first.bounding_box()["width"] > 290
    heights = page.locator("svg text").evaluate_all("all => all.map(text => text.getBoundingClientRect().height)")
    assert min(heights) >= 12


@pytest.fixture(scope="module")
def many(made):
    return [
        made(f"model-{n}", [("012", "01", "0", "03", "")[(n + t * (n % 7)) % 5] for t in range(6)]) for n in range(24)
    ]


def test_24_runs_fit_a_terminal_are_named_before_any_letter_and_any_two_stand_side_by_side(many, show, page):
    out = show(*many)
    assert len(out.splitlines()) < 50
    assert all(f"file/model-{n}.jsonl" in out for n in range(24))
    for text in (out, page.locator("main").inner_text()):
        assert re.search(r"\b[B-X]\b(: file/)?", text)[1]
    page.get_by_text("Overall differences in all 276 pairs").click()
    page.get_by_role("link", name="file/model-14.jsonl minus file/model-7.jsonl", exact=True).click()
    drop = page.locator(".pair[open] .drop").first
    drop.locator("summary").press("Enter")
    assert drop.locator(".column > h4").all_inner_texts() == ["file/model-7.jsonl", "file/model-14.jsonl"]
    assert [re.search("<(.*)>", text)[1] for text in drop.locator(".turn.reply").all_inner_texts()[:1]] == ["0"]
    assert "empty" in drop.locator(".turn.reply .who").last.text_content()


def test_nothing_shareable_holds_what_was_given_to_where_or_a_folders_name(made, tmp_path):
    tasks = [conversation(n, patient="Jane Doe" if n < 4 else "Other") for n in range(6)]
    first = made("chosen", ["012"] * 6, "--where", "patient=Jane Doe", tasks=tasks)
    again = tmp_path / "Jane Doe"
    assert mindgauge("regrade", first, "--judge", "python/tests.reports.scripted:judge", "--out", again).code == 0
    out = tmp_path / "out"
    options = ("--html", out / "c.html", "--table", out / "c.md", "--figures", out)
    for flags, named in (((), True), (("--shareable",), False)):
        texts = [mindgauge("compare", first, again, *options, *flags, *form).out for form in ((), ("--json",))]
        assert {"Jane Doe" in text for text in (*texts, *(f.read_text(encoding="utf-8") for f in out.iterdir()))} == {
            named
        }


def test_a_teams_own_tasks_are_not_said_to_deviate_from_a_benchmark(made, old, show, page):
    new = made("own", OLD)
    texts = [show(old, new), page.locator("main").text_content()]
    texts.append(mindgauge("gate", new, "--baseline", old, "--max-drop", "10%").out)
    assert [text for text in texts if re.search("(?i)deviat|published|MentalHealthBench|OpenAI", text)] == []
    assert mindgauge("compare", old, new, "--json").json["runs"][0]["deviations"]
