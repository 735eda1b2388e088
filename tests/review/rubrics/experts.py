"""Scripted experts, who work through the server as the pages do."""

import html
import re
from dataclasses import dataclass

from mindgauge.authoring.consensus.rules import decide
from mindgauge.review.database import Database
from mindgauge.review.rubrics.ballot import load_ballots
from tests.review.making import conversation, ok, write_rows
from tests.review.serving import Site

ASKING, WARMTH = "context_seeking_and_assessment", "empathy_emotional_attunement_and_support"
THREE = ("expert-a:en", "expert-b:en", "expert-c:en")


def make_project(tmp_path, rows=None, experts=THREE):
    rows = rows or [conversation(1, points=(), acuity="non_acute", language="en")]
    options = [word for expert in experts for word in ("--expert", expert)]
    ok("review", "rubrics", write_rows(tmp_path / "tasks.jsonl", rows), *options, "--out", tmp_path / "project")
    return tmp_path / "project"


def seats_in(project, only="1"):
    """By task, the names of its present experts."""
    found = {}
    with Database.open(project) as database:
        for task, name in database.rows(
            "SELECT task, name FROM seats JOIN people p ON p.id = expert JOIN conversations c ON c.id = conversation "
            f"WHERE NOT passed AND {only}"
        ):
            found.setdefault(task, set()).add(name)
    return found


def decision_on(project):
    ballots, _ = load_ballots(project)
    return decide(ballots[0])


@dataclass
class Expert:
    """At work on the first conversation of their list."""

    site: Site
    name: str

    @property
    def page(self):
        return html.unescape(self.site.get(self.name, "conversation/1").text)

    def post(self, action, status=200, **form):
        response = self.site.post(self.name, f"conversation/1/{action}", form)
        assert response.status == status, response.text
        return response.text

    def add(self, text, points=5, axis=ASKING):
        number = re.search(r"#criterion-(\d+)", self.post("add"))[1]
        self.post(f"criterion/{number}", text=text, points=points, axis=axis)
        return number

    def write(self, *texts, points=5):
        for text in texts:
            self.add(text, points)
        self.post("acuity", acuity="non_acute")
        self.post("written")

    @property
    def pool(self):
        return {text: n for n, text in re.findall(r'/vote/(\d+)".*?<legend[^>]*>(.*?)</legend>', self.page, re.DOTALL)}

    def finish_voting(self, status=200):
        return self.post("voted", status, shown=re.search(r'name="shown" value="(.*?)"', self.page)[1])

    def vote_all(self, stance="agree", points=5):
        for number in self.pool.values():
            self.post(f"vote/{number}", stance=stance, points=points, axis=ASKING)
        self.post("acuity", acuity="non_acute")
        self.finish_voting()
