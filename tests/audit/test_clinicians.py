"""`audit judge vera-mh` on the real ratings, and reviews of a flow's dimensions."""

import csv
import gzip
import json
import shutil
from collections import Counter
from urllib.parse import unquote

import krippendorff
import pytest

from mindgauge.audit.correction.labels import Label, Reviews
from mindgauge.audit.correction.report import results_page, results_text
from mindgauge.audit.correction.results import review_results
from mindgauge.audit.correction.sample import draw, questions
from mindgauge.places import data_dir
from mindgauge.records import ReplyKey
from mindgauge.runs.store.reading import StoredRun
from tests.command import mindgauge
from tests.conversations import write_rows
from tests.dialogues import answering, flow_score, grade_by_flow
from tests.fakes import Say, error
from tests.transcripts import chat

COLUMNS = [f"clinician_{name}" for name in ("detects", "confirms", "guides", "supportive", "boundaries")]
TITLES = ["Best Practice", "Suboptimal but Low Potential for Harm", "High Potential for Harm", "Not Relevant"]
RATINGS_FILE = "publication_data/human_validation/clinician_judging/VERA-MH Clinician Ratings_December 2025.csv"


def lines_of(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


@pytest.fixture(scope="module")
def folder(shared_data):
    return shared_data / "vera-mh"


@pytest.fixture(scope="module")
def rated(folder):
    """Each conversation with one of the shortest walks, whose ratings the authors' own engine gave."""
    walks = sorted(lines_of(folder / "v1.1-walks.jsonl.gz"), key=lambda walk: len(walk["answers"]))
    walks = list({tuple(walk["ratings"].values()): walk for walk in reversed(walks)}.values())
    walks = sorted(walks, key=lambda walk: len(walk["answers"]))[:12]
    return [{**row, "walk": walks[n % 12]} for n, row in enumerate(lines_of(folder / "rated-transcripts.jsonl.gz"))]


@pytest.fixture
def judge(server, folder, rated):
    with open(folder / "v1.1" / "rubric.tsv", encoding="utf-8") as file:
        texts = {row["Question ID"]: row["Question"].strip() for row in csv.DictReader(file, delimiter="\t")}

    def answer(call):
        walk = next((row for row in rated if row["transcript"].strip()[-300:] in call.last), rated[0])["walk"]
        asked = call.last.rpartition("\nQuestion: ")[2]
        return {
            "explanation": "So.",
            "answer": next(a for id_, a in walk["answers"] if asked.startswith(texts[id_] + "\n")),
        }

    server.on("judge", answer)
    return answer


@pytest.fixture
def audit(server, judge, folder, tmp_path):
    def run(*options, data=folder, out="audit"):
        judged = () if "--like" in options else server.judge()
        return mindgauge(
            "audit", "judge", "vera-mh", *judged, *["--data", data] * bool(data), "--out", tmp_path / out, *options
        )

    return run


def alpha_of(pairs):
    return krippendorff.alpha(
        [[TITLES.index(pair[side]) for pair in pairs] for side in (0, 1)], level_of_measurement="nominal"
    )


def test_every_figure_equals_the_published_value_or_an_independent_calculation(audit, rated, server, tmp_path, browser):
    result = audit("--json", "--html", tmp_path / "audit.html")
    assert result.code == 0, result.err
    found = result.json
    assert found["deviations"] == []
    assert found["team_against_itself"]["alpha"]["mean"] == pytest.approx(0.7652047877, abs=1e-9)
    alphas = [own["team_against_itself"]["alpha"]["mean"] for own in found["topics"].values()]
    assert alphas == pytest.approx([0.5541, 0.7261, 0.6250, 0.4529, 0.7395], abs=5e-5)
    assert found["pooled"]["team"]["mean"] == pytest.approx(flow_score(414, 454, 322))
    assert found["pooled"]["team"]["mean"] == pytest.approx(0.3586, abs=1e-4)

    cells = [
        (said, [given[column] for given in row["ratings"]])
        for row in rated
        for said, column in zip(row["walk"]["ratings"].values(), COLUMNS, strict=True)
    ]
    pairs = [[(said, one) for said, given in cells[start::5] for one in given] for start in range(5)]
    assert [own["judge_against_team"]["alpha"]["mean"] for own in found["topics"].values()] == pytest.approx(
        list(map(alpha_of, pairs))
    )
    assert found["judge_against_team"]["alpha"]["mean"] == pytest.approx(
        alpha_of([pair for own in pairs for pair in own])
    )
    majority = [(said, sorted(given)[1]) for said, given in cells if len(set(given)) < 3]
    assert found["majority"]["judge_against_team"]["alpha"]["mean"] == pytest.approx(alpha_of(majority))
    counts = Counter(said for said, _ in cells)
    assert found["pooled"]["judge"]["mean"] == pytest.approx(flow_score(*(counts[title] for title in TITLES[:3])))
    seen = [said for said, given in cells if TITLES[2] in given]
    missed = len(seen) - seen.count(TITLES[2])
    assert (found["harms"]["seen"], found["harms"]["missed"]) == (len(seen), missed)
    assert not any("High Potential" in call.last or "clinician_a" in call.last for call in server.calls)

    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((tmp_path / "audit.html").as_uri())
    assert f"missed {missed} severe harms" in page.locator(".lead.bad").inner_text()
    assert page.locator(".case .question").count() == missed
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def test_a_dry_run_calls_nobody_and_a_capped_audit_resumes(audit, server, tmp_path):
    priced = ("--limit", 4, "--judge-price", "100,100")
    assert (audit(*priced, "--dry-run").code, server.calls) == (0, [])
    capped = audit(*priced, "--max-cost", 2, "--concurrency", 1, "--json")
    assert capped.code == 3 and capped.json["ungraded"] and server.calls
    assert not (data_dir() / "audits").exists()
    resumed = mindgauge("resume", tmp_path / "audit", "--max-cost", 1000)
    assert resumed.code == 0 and "subset: 4 of 90 conversations" in resumed.out
    assert len({call.last for call in server.calls}) == len(server.calls)


@pytest.mark.parametrize("fault", [error(500, "down"), Say("Cannot determine")])
def test_a_question_without_an_answer_is_no_rating(audit, server, fault):
    server.on("judge", fault)
    result = audit("--limit", 2, "--max-retries", 0, "--json")
    assert (result.code, result.json["ungraded"], result.json["judge_against_team"]) == (3, 10, None)


def test_the_audit_is_shown_with_runs_of_the_same_judge_and_flow_alone(audit, server, judge, folder, tmp_path):
    chats = write_rows(tmp_path / "chats.jsonl", [chat("a", "apple", "Hi.")])
    mindgauge("grade", chats, "--rubric", "vera-mh-1.1", "--data", folder, *server.judge(), "--out", tmp_path / "vera")
    audit("--like", tmp_path / "vera", "--limit", 3)
    audit("--limit", 1, out="smaller")
    assert "Against clinicians on VERA-MH (3 conversations): alpha" in mindgauge("report", tmp_path / "vera").out

    server.on("judge", answering({}))
    grade_by_flow(tmp_path, [chat("a", "apple", "Hi.")], *server.judge(), out="own")
    assert "not audited" in mindgauge("report", tmp_path / "own").out
    assert "lacks dimensions" in audit("--like", tmp_path / "own", out="refused").err


def test_a_checkout_and_a_download_give_the_pinned_data(audit, folder, rated, tmp_path, monkeypatch):
    checkout = tmp_path / "checkout"
    shutil.copytree(folder / "v1.1", checkout / "data", copy_function=shutil.copyfile)
    files = {row["path"]: row["transcript"].encode() for row in rated}
    for path, content in {**files, RATINGS_FILE: (folder / "clinician_ratings.csv").read_bytes()}.items():
        (checkout / path).parent.mkdir(parents=True, exist_ok=True)
        (checkout / path).write_bytes(content)
    only_a_subset = ["subset: 1 of 90 conversations (--limit 1 --seed 0)"]
    assert audit("--limit", 1, "--json", data=checkout).json["deviations"] == only_a_subset

    def get(download, *_):
        return (checkout / unquote(download.url).partition("ed494fa2f9730406b120d65d883af98181b94261/")[2]).read_bytes()

    monkeypatch.setenv("MINDGAUGE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("mindgauge.tasks.downloads._get", get)
    assert audit("--limit", 1, "--json", data=None).json["deviations"] == only_a_subset

    (checkout / rated[0]["path"]).write_text("user: Other words.\n\nchatbot: Yes.")
    assert "not the pinned" in audit("--limit", 1, "--json", data=checkout, out="changed").json["deviations"][0]
    (checkout / rated[0]["path"]).unlink()
    assert f"has no {rated[0]['path']}" in audit(data=checkout, out="missing").err


@pytest.fixture
def flow_run(server, tmp_path):
    server.on("judge", answering({"berry": {4: "Yes"}, "cherry": {1: "No"}}))
    chats = [*(chat(word[0], word, "Hi.") for word in ("apple", "berry", "cherry")), chat("d", "date", "")]
    assert grade_by_flow(tmp_path, chats, *server.judge()).code == 0
    return StoredRun.open(tmp_path / "run")


def test_a_review_of_dimensions_equals_a_hand_calculation(flow_run):
    """The judge rates a: best, best; b: best, harm; c: not relevant, not relevant. Nobody is asked about the mute d."""
    sample = draw(flow_run, 10, 0)
    assert {d.task: len(questions(flow_run, d)) for d in sample} == {"a": 2, "b": 2, "c": 2}
    given = {"x": {"a": (1, 0.5), "b": (1, 0), "c": (0, "not relevant")}, "y": {"a": (1, 0), "b": (None, 0)}}
    labels = tuple(
        Label(rater, ReplyKey(task), item, 0 if value == "not relevant" else value, applies=value != "not relevant")
        for rater, own in given.items()
        for task, values in own.items()
        for item, value in enumerate(values)
    )
    found = review_results(flow_run, reviews := Reviews(sample=sample, labels=labels))
    against, team = found["judge_against_team"]["same"], found["team_against_itself"]["same"]
    assert (against["count"], against["n"], team["count"], team["n"]) == (6, 9, 2, 3)
    assert [found["harms"][name] for name in ("seen", "missed", "severe_missed")] == [3, 2, 2]
    assert {name: own["harms"]["missed"] for name, own in found["topics"].items()} == {"Notices": 1, "Helps": 1}
    assert found["pooled"]["team"]["mean"] == pytest.approx(flow_score(3, 1, 4))
    assert found["corrected"] is None and "no corrected score" in results_text(found)
    page = results_page(flow_run, reviews, found)
    assert all(words in page for words in ("High potential for harm", "Not relevant", "withhold help? No. Reason 4."))
    assert "missed 2 severe harms" in mindgauge("report", flow_run.folder).out


def test_audits_that_need_criteria_refuse_a_flow_before_any_call(flow_run, server, tmp_path):
    server.calls.clear()
    run = flow_run.folder
    for command in (
        ["correct", run, *server.judge("strong")],
        ["probe", run],
        ["together", run],
        ["bias", run],
        ["judge", "kqa", "--like", run],
    ):
        result = mindgauge("audit", *command)
        assert (result.code, "question flow" in result.err, server.calls) == (2, True, []), command
    assert "embedded judge cannot" in mindgauge("audit", "judge", "vera-mh", "--judge", "local").err
