from datetime import date
from inspect import signature

import pytest

from mindgauge.cli import options
from mindgauge.kinds import judges
from mindgauge.models.spec import model_spec
from mindgauge.runs.engine.pace import Pace
from mindgauge.tasks.protocols import PROTOCOLS
from tests.command import mindgauge


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (["--concurrency", 0], "--concurrency"),
        (["--timeout", "nan"], "--timeout"),
        (["--max-retries", -1], "--max-retries"),
        (["--max-cost", -1], "--max-cost"),
        (["--samples", 0], "--samples"),
        (["--price", "3"], "IN,OUT"),
        (["--param", "temperature"], "KEY=VALUE"),
        (["--param", "thinking={type: on}"], "not valid JSON"),
        (["--judge-param", "extra.api_key=hunter2"], "--judge-api-key-env"),
        (["--api-key-env", "sk-hunter2"], "not the key itself"),
        (["--base-url", "http://me:hunter2@127.0.0.1/v1"], "no key"),
        (["--base-url", "localhost:8000"], "--base-url"),
        (["--judge-mode", "both"], "each or together"),
        (["--history", "all"], "given or replay"),
        (["--judge-prompt", __file__], "RUBRIC_ITEM_RULE"),
        (["--batch"], "openai/ or anthropic/"),
        (["--max-cost", 5, "--price", "1,2"], "--judge-price"),
    ],
)
def test_a_bad_option_is_named_before_any_call_or_folder(run, server, given, cause):
    result = run(*given)
    assert (result.code, result.out, server.calls, run.out.exists()) == (2, "", [], False)
    assert cause in result.err
    assert "hunter2" not in result.err


def test_tasks_that_need_a_judge_ask_for_one(run):
    result = run(judge=[])
    assert result.code == 2
    assert "--judge published" in result.err


def test_psychiatrybenchs_published_judge_is_named_and_its_host_left_to_the_user(server):
    result = mindgauge("run", "sample-exam", *server.model(), "--judge", "published")
    assert result.code == 2
    assert "Llama 3.3 70B" in result.err


def test_a_published_judge_that_is_shut_down_asks_for_another(monkeypatch):
    class Later(date):
        today = classmethod(lambda cls: date(2027, 1, 14))

    monkeypatch.setattr(judges, "date", Later)
    with pytest.raises(judges.MindgaugeError, match=r"is gone.*--judge"):
        judges.make_judge(judges.JudgeOptions(judge="published"), PROTOCOLS["healthbench"], ())


def test_settings_are_json_where_they_read_as_json_and_nest_at_dots():
    spec = model_spec("openai/m", param=["a=0.5", "b=high", "c.type=enabled", "c.budget_tokens=2048", "d=False"])
    assert spec.params == {"a": 0.5, "b": "high", "c": {"type": "enabled", "budget_tokens": 2048}, "d": False}


def test_the_defaults_that_help_shows_are_the_real_ones():
    shown = {name: parameter.default for name, parameter in signature(options.pace).parameters.items()}
    assert Pace(**shown) == Pace()
