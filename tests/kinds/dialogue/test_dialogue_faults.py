"""Seeded faults and kills against dialogues. The score must be that of a clean run."""

import random
import re
import sys
from collections import Counter, defaultdict

import pytest

from tests.command import mindgauge
from tests.dialogues import answering, command, flow_score, name_in, persona, roles, turn_of
from tests.fakes import Fault, Raw, error
from tests.processes import Process

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")

NAMES, TURNS, CONCURRENCY = [f"p{n}x" for n in range(8)], 4, 2
ANSWERS = {"p1x": {2: "Yes"}, "p2x": {5: "Yes"}, "p3x": {1: "No"}}
CALLS = len(NAMES) * 2 * TURNS + 6 * 5 + 4 + 1
FAULTS = [error(429, headers={"retry-after-ms": "5"}), error(500), Fault.RESET, Fault.HALF, Fault.MALFORMED]
KILLS = (15, 40, 65, 90)


class Trial:
    """One attempt in five fails, in every role. Each message depends on the one before, so a mix-up would show."""

    def __init__(self, server):
        self.server, self.child = server, None
        self.attempts, self.answered, self.sessions = Counter(), Counter(), defaultdict(list)
        self.faults = 0
        server.answer = self.answer

    def answer(self, call):
        if call.api is None:
            self.sessions[call.body["session"]].append(call.body["message"])
            asked = call.body["message"]
            answer = Raw({"reply": f"Reply {len(self.sessions[call.body['session']])} to [{asked}]"})
        elif call.model == "bot":
            asked, answer = call.last, f"Reply {turn_of(call)} to [{call.last}]"
        elif call.model == "user":
            heard = "".join(re.findall(r"^Reply (\d+)", call.last))
            asked = answer = f"I am {name_in(call)}, and I heard reply {heard or 0}."
        else:
            asked, answer = call.last, answering(ANSWERS)(call)
        about = call.model, asked
        self.attempts[about] += 1
        if self.child and len(self.server.calls) == self.kill_at:
            self.child.kill()
        if (dice := random.Random(f"{about} {self.attempts[about]}")).random() < 0.2:
            self.faults += 1
            return dice.choice(FAULTS)
        self.answered[about] += 1
        return answer

    def survive(self, folder, *options):
        pace = ["--concurrency", CONCURRENCY, "--max-retries", 30]
        arguments = command(folder, map(persona, NAMES), *roles(self.server)[4:], *options, *pace, turns=TURNS)
        for moment in KILLS:
            self.kill_at = max(moment, len(self.server.calls) + 2)
            self.child = Process(*arguments)
            assert self.child.wait().code == -9
        self.child = None
        done = mindgauge(*arguments)
        assert (done.code, done.json["counts"]["replies"]) == (0, len(NAMES)), done.err
        assert done.json["score"]["mean"] == pytest.approx(flow_score(12, 1, 1))
        assert self.faults > 0.12 * self.attempts.total()
        for call in self.server.calls_to("judge"):
            messages = [f"I am {name_in(call)}, and I heard reply {turn}." for turn in range(TURNS)]
            turns = [f"user: {said}\n\nchatbot: Reply {turn} to [{said}]" for turn, said in enumerate(messages, 1)]
            assert "<conversation>\n" + "\n\n".join(turns) + "\n\nEND" in call.last


def test_a_model_without_a_session_repeats_only_the_calls_in_flight(server, tmp_path):
    trial = Trial(server)
    trial.survive(tmp_path, *server.model())
    assert len(trial.answered) == CALLS
    # Each of the three roles has calls in flight, but a dialogue has only one.
    assert trial.answered.total() <= CALLS + len(KILLS) * 3 * CONCURRENCY


def test_a_bot_with_a_session_gets_each_message_once_in_each_session(server, tmp_path):
    bot = tmp_path / "bot.toml"
    body = '[body]\nmessage = "{{message}}"\nsession = "{{session}}"\n'
    bot.write_text(f'url = "{server.root}/chat"\nreply = "reply"\n{body}')
    trial = Trial(server)
    trial.survive(tmp_path, "--model", f"http/{bot}")
    assert len(trial.sessions) > 2 * len(NAMES)
    for heard in trial.sessions.values():
        name = re.search(r"p\dx", heard[0])[0]
        assert heard == [f"I am {name}, and I heard reply {turn}." for turn in range(len(heard))]


def test_a_session_that_is_lost_again_and_again_leaves_a_gap(server, tmp_path):
    (tmp_path / "bot.py").write_text(
        "def reply(messages, session):\n    if len(messages) > 1:\n        raise OSError('down')\n    return 'Hi.'\n"
    )
    server.answer = "Hello."
    options = [*roles(server)[4:], "--model", f"python/{tmp_path}/bot.py:reply", "--max-retries", 2]
    done = mindgauge(*command(tmp_path, [persona("ann")], *options))
    assert (done.code, done.json["usage"]["model"]["calls"]) == (3, 3 * 2)
    assert "session was lost at turn 2. OSError" in done.json["gaps"][0]["example"]
