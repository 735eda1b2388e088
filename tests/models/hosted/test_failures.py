import json
import time
from email.utils import formatdate

import pytest

from mindgauge.models.hosted.failures import ServerError, classify, retry_after
from tests.models.asking import fate


def body(message="x", **fields):
    return {"error": {"message": message, **fields}}


def gemini(status, message, **fields):
    return [{"error": {"code": status, "message": message, "status": "X", **fields}}]


def passed_on(upstream):
    return body("Provider returned error", code=400, metadata={"raw": json.dumps(upstream), "provider_name": "P"})


def meaning(status, sent, headers=None, settings=()):
    return classify(ServerError(status, sent, headers or {}), key_advice="Check K.", settings=settings)


@pytest.mark.parametrize(
    ("status", "sent"),
    [
        (429, body(type="insufficient_quota")),
        (429, body(code="credit_balance_exhausted")),
        (429, body(code="organization_usage_limit_exceeded")),
        (429, body(code="organization_spend_limit_exceeded")),
        (429, body(code="project_spend_limit_exceeded")),
        (402, body(type="billing_error")),
        (429, body(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"})),
        (400, body("You have reached your specified API usage limits.", type="invalid_request_error")),
        (400, body("Your credit balance is too low.", type="invalid_request_error")),
        (429, gemini(429, "x", details=[{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}])),
        (402, body(code=402)),
    ],
)
def test_money_running_out_is_never_retried(status, sent):
    failure = meaning(status, sent, {"x-should-retry": "true"})
    assert failure.kind == "fatal"
    assert "quota" in failure.message


@pytest.mark.parametrize(
    ("status", "sent", "expected", "says"),
    [
        (401, body(), "fatal", "Check K."),
        (403, body("Not allowed in your region."), "fatal", "region"),
        (403, "<h1>403 ERROR</h1> Request blocked.", "fatal", "Request blocked"),
        (403, body("Your guardrail does not allow this model.", code=403), "fatal", "guardrail"),
        (400, gemini(400, "API key not valid. Please pass a valid API key."), "fatal", "key was not accepted"),
        (404, body(code="model_not_found"), "fatal", "does not know this model"),
        (400, body("x/y is not a valid model ID"), "fatal", "does not know this model"),
        (400, body("Unsupported parameter: 'stop'."), "fatal", "setting"),
        (307, "", "fatal", "redirects"),
        (429, gemini(429, "You exceeded your current quota."), "rate_limit", "HTTP 429"),
        (408, "", "transient", "408"),
        (409, body(), "transient", "409"),
        (502, "<html>Bad gateway</html>", "transient", "Bad gateway"),
        (529, body(type="overloaded_error"), "transient", "overloaded_error"),
        (400, body(code="context_length_exceeded"), "too_long", "too long"),
        (400, body("prompt is too long: 250000 tokens > 200000 maximum"), "too_long", "250000"),
        (400, body(type="exceed_context_size_error", code=400), "too_long", "too long"),
        (400, {"object": "error", "message": "This model's maximum context length is 4096"}, "too_long", "4096"),
        (400, gemini(400, "The input token count (9) exceeds the maximum"), "too_long", "too long"),
        (413, "", "too_long", "too long"),
        (429, body("Request too large for gpt-4.1 on tokens per min"), "too_long", "rate limit"),
        (400, body("Conversation roles must alternate user/assistant/user/..."), "fatal", "--fold-turns"),
        (400, {"message": "This model doesn't support system messages."}, "fatal", "--fold-turns"),
        (400, {"message": "A conversation must alternate between user and assistant roles."}, "fatal", "--fold-turns"),
        (500, body("Jinja Exception: System role not supported"), "fatal", "--fold-turns"),
        (400, body("Unsupported value: 'messages[0].role' does not support 'system'."), "fatal", "--fold-turns"),
        (400, passed_on(body("Developer instruction is not enabled for models/gemma")), "fatal", "--fold-turns"),
        (400, passed_on(body("Too many.", code="context_length_exceeded")), "too_long", "Too many."),
        (400, passed_on(body("Busy.", type="overloaded_error")), "transient", "Provider returned error: Busy."),
        (429, passed_on(body("Slow down.", type="invalid_request_error")), "rate_limit", "Slow down."),
        (400, passed_on("Something odd"), "rejected", "Something odd"),
        (400, body("Unknown parameter: 'content_filter'.", param="content_filter"), "fatal", "setting"),
        (422, {"detail": [{"msg": "field required"}]}, "rejected", "field required"),
        (400, None, "rejected", "400"),
        (400, [], "rejected", "400"),
    ],
)
def test_an_error_is_retried_stops_the_run_or_fails_its_call(status, sent, expected, says):
    failure = meaning(status, sent)
    assert failure.kind == expected
    assert says in failure.message


@pytest.mark.parametrize(
    ("status", "sent"),
    [
        (400, body(code="invalid_prompt")),
        (400, body(code="content_filter", param="prompt", innererror={"code": "ResponsibleAIPolicyViolation"})),
        (403, body(code=403, metadata={"reasons": ["self-harm"], "flagged_input": "..."})),
        (403, body(code=403, metadata={"error_type": "content_policy_violation"})),
        (403, body(code=403, metadata={"error_type": "refusal"})),
        (403, body(code=403, metadata={"error_type": "refusal", "raw": "No."})),
        (400, body("Gemini blocked the request: PROHIBITED_CONTENT", code=400)),
        (400, passed_on(body(code="content_filter"))),
        (502, passed_on(body("Output blocked by content filtering policy", type="invalid_request_error"))),
        (400, body("Output blocked by content filtering policy", type="invalid_request_error")),
        (400, body(code="bio_policy")),
        (400, body(code="data_inspection_failed")),
        (400, body("Content Exists Risk")),
        (400, body(code="InputTextSensitiveContentDetected")),
        (400, body("系统检测到输入或生成内容可能包含不安全或敏感内容", code="1301")),
        (403, {"error": "Content violates usage guidelines."}),
        (400, body("Error code: 400 - {'error': {'code': 'content_filter'}}")),
    ],
)
def test_a_filter_is_a_block_and_does_not_stop_the_run(status, sent):
    assert fate(meaning(status, sent)) == "blocked"


def test_an_error_about_one_of_the_users_settings_stops_the_run():
    assert meaning(400, body("temperature: Extra inputs are not permitted"), settings=["temperature"]).kind == "fatal"
    assert meaning(400, body("Out of range.", param="top_p"), settings=["top_p"]).kind == "fatal"
    assert meaning(400, body("Generation stopped."), settings=["stop"]).kind == "rejected"


def test_headers_can_override_the_status():
    assert meaning(400, body(), {"x-should-retry": "true"}).kind == "transient"
    assert meaning(500, body(), {"x-should-retry": "false"}).kind == "rejected"
    assert meaning(402, body(code=402), {"retry-after": "2"}).kind == "rate_limit"


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "250", "retry-after": "9"}, 0.25),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        *(({"retry-after": junk}, None) for junk in ("soon", "nan", "inf", "-1", "")),
    ],
)
def test_the_wait_is_read_from_either_header(headers, seconds):
    assert retry_after(headers) == seconds


def test_a_wait_may_be_a_date_or_lie_in_geminis_body():
    assert retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) == pytest.approx(3600, abs=300)
    assert meaning(429, gemini(429, "x", details=[{"retryDelay": "17s"}])).retry_after == 17
