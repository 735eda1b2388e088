import shutil
import sqlite3
from collections import Counter
from contextlib import closing

from tests.command import mindgauge
from tests.review.serving import serving
from tests.review.study.conftest import ASKING, CURT, FACTS, WARMTH


def take_part(folder, codes, wishes, each=3):
    """Everyone finds the curt reply helpful and cold, and the kind one the other way round."""
    with serving(folder) as site:
        for code in codes:
            site.post(code, "consent", {"adult": "yes", "agree": "yes"})
            for place in range(1, each + 1):
                page = site.get(code, f"conversation/{place}").text
                curt = 1 if page.index(CURT) < page.index("Be gentle") else 2
                site.post(code, f"conversation/{place}/reply/{curt}", {"helpfulness": 4, "tone": 1 + place % 2})
                site.post(code, f"conversation/{place}/reply/{3 - curt}", {"helpfulness": 2 + place % 2, "tone": 5})
                for axis, importance in wishes.items():
                    form = {"text": f"<i>{axis}</i>", "sign": 1, "importance": importance, "axis": axis}
                    assert site.post(code, f"conversation/{place}/wishes", form).status == 200


def test_a_planted_difference_and_the_cold_replies_reach_json_terminal_and_page(study, runs, tmp_path, browser):
    before = runs.consensus(), (runs.curt / "run.db").read_bytes()
    codes = study(12, 3, "--limit", 12)
    take_part(tmp_path / "study", codes, {WARMTH: 9, FACTS: 3})
    results = mindgauge("study", "results", tmp_path / "study", "--json").json
    assert {axis: row["difference"]["mean"] for axis, row in results["axes"].items() if row["differs"]} == {
        WARMTH: 0.75,
        ASKING: -0.75,
    }
    assert results["helpfulness"]["correlation"]["low"] > 0 > results["tone"]["correlation"]["high"]
    assert [cold["model"] for cold in results["cold"]] == ["compatible/curt-model"] * 12

    finding = "Users give more weight to “Is warm”. Experts give more weight to “Asks questions”."
    assert finding in mindgauge("study", "results", tmp_path / "study", "--html", tmp_path / "study.html").out
    with browser.new_page() as page:
        page.goto((tmp_path / "study.html").as_uri())
        text = page.locator("main").text_content()
    assert finding in text and CURT in text and f"<i>{WARMTH}</i>" in text
    assert not any(code in text for code in codes)
    assert (runs.consensus(), (runs.curt / "run.db").read_bytes()) == before


def test_users_who_weigh_as_experts_do_show_no_difference(study, tmp_path):
    take_part(tmp_path / "study", study(4, 3), {ASKING: 9, FACTS: 3})
    assert "No axis shows a clear difference" in mindgauge("study", "results", tmp_path / "study").out


def test_a_study_with_no_answers_has_no_figures(study, tmp_path):
    study()
    results = mindgauge("study", "results", tmp_path / "study", "--json", "--html", tmp_path / "study.html").json
    assert (results["axes"], results["tone"], results["cold"]) == ({}, None, [])


def test_conversations_are_shared_out_evenly_and_replies_come_in_both_orders(study, tmp_path):
    study(12, 4)
    with closing(sqlite3.connect(tmp_path / "study" / "review.db")) as db:
        rows = db.execute("SELECT conversation, replies FROM assignments").fetchall()
    assert list(Counter(conversation for conversation, _ in rows).values()) == [4] * 12
    assert len(set(rows)) > 12


def test_a_reply_with_an_ungraded_criterion_is_not_used(runs, tmp_path):
    shutil.copytree(runs.curt, tmp_path / "run")
    with closing(sqlite3.connect(tmp_path / "run" / "run.db")) as db, db:
        db.execute("DELETE FROM verdicts WHERE item = 1 AND task != 'CALM-3'")
    started = mindgauge("study", "start", tmp_path / "run", "--participants", 9, "--out", tmp_path / "study", "--json")
    assert started.json["tasks"] == 1


def test_runs_with_different_judges_are_refused(runs, server, tmp_path):
    change = "--judge-param", "temperature=1"
    server.on("judge", {"explanation": "x", "satisfaction": 1})
    mindgauge("run", runs.folder / "bench.jsonl", *server.model(), *server.judge(), *change, "--out", tmp_path / "run")
    result = mindgauge("study", "start", runs.curt, tmp_path / "run", "--participants", 1, "--out", tmp_path / "study")
    assert result.code == 2 and "different judges" in result.err
