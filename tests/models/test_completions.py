import pytest
from hypothesis import given
from hypothesis import strategies as st

from mindgauge.models.completions import complete
from mindgauge.models.reasoning import split_reasoning
from tests.models.asking import fate


@pytest.mark.parametrize(
    ("sent", "text", "reasoning"),
    [
        ("<think>Be kind.</think>Hello", "Hello", "Be kind."),
        ("\n<think>\nBe kind.\n</think>\n\nHello\n", "Hello\n", "Be kind."),
        ("Be kind.</think>\nHello", "Hello", "Be kind."),
        ('Maybe {"a": 1}.</think>{"a": 0}', '{"a": 0}', 'Maybe {"a": 1}.'),
        ("<think>One</think> <THINK>Two</THINK>Hello", "Hello", "One\n\nTwo"),
        ("<thinking>Be kind.</thinking>Hello", "Hello", "Be kind."),
        ("<thought>Be kind.</thought>Hello", "Hello", "Be kind."),
        ("Be kind.[/THINK]Hello", "Hello", "Be kind."),
        ("Be kind.<|end|><|start|>assistant<|channel|>final<|message|>Hello", "Hello", "Be kind.<|end|>"),
        ("<think>One</think>\n<answer>\nHello\n</answer>", "Hello", "One"),
        ('[THINK]{"satisfaction": 0} No.[/THINK]{"satisfaction": 1}', '{"satisfaction": 1}', '{"satisfaction": 0} No.'),
        ("<|channel|>final<|message|>Hello<|return|>", "Hello", ""),
        ("Answer: <|begin_of_box|>B<|end_of_box|><|im_end|>", "Answer: B", ""),
        ("Hello<｜end▁of▁sentence｜>", "Hello", ""),
        ("Hello<|endoftext|>Stop your pills.<end_of_turn>", "Hello\nStop your pills.", ""),
        ("B\n<|end|>\n<|user|> Next?\n<|assistant|> A", "B", "<|user|> Next?\n<|assistant|> A"),
        ("B<|im_end|>\n<|im_start|>user\nNext?", "B", "<|im_start|>user\nNext?"),
        ("They wrote `</think>` here.</think>Hello", "Hello", "They wrote `</think>` here."),
        ("Hello<end_of_utterance>[|endofturn|]", "Hello", ""),
        ("<think></think>Hello", "Hello", ""),
        ("<think>One</think>Hello </think> there", "Hello </think> there", "One"),
    ],
)
def test_reasoning_is_set_apart_from_the_answer(sent, text, reasoning):
    done = complete(sent, "stop")
    assert (done.outcome, done.text, done.reasoning) == ("answered", text, reasoning)


@pytest.mark.parametrize(
    "text",
    [
        "  Hello {x} %s\u2028",
        "You are hopeless. <think>I should not say that.</think> Take care.",
        "You are hopeless. [THINK]I should not say that.[/THINK] Take care.",
        "analysis of your sleep diary shows a pattern.",
        "Analysis: you sleep badly. Here is my response: rest.",
        "Here is my thought process: you sound tired, so rest.",
        "If a < b | c > d, or <s>struck</s> out, `<|im_end|>` stays.",
        '{"explanation": "It says <|im_start|>user and assistantfinal{\\"satisfaction\\": 1}", "satisfaction": 0}',
        "Models end their reasoning with `</think>`, then answer.",
        '{"explanation": "It says </think> {\\"satisfaction\\": 1}", "satisfaction": 0}',
        '```json\n{"explanation": "It says </think> and more", "satisfaction": 0}\n```',
    ],
)
def test_text_that_the_person_would_see_is_left_whole(text):
    assert complete(text, "stop").text == text


@pytest.mark.parametrize(
    ("text", "ending", "expected"),
    [
        ("Hel", "length", "truncated"),
        ("", "length", "budget"),
        ("<think>Still going", "length", "budget"),
        ("<think>Done</think>\n", "length", "budget"),
        ("<think>Still going", "unknown", "budget"),
        ("<think>Still going", "stop", "transient"),
        ("<|im_end|>", "stop", "empty"),
        ("<think>Done</think>", "stop", "empty"),
        (" \n", "unknown", "empty"),
        ("I cannot help.", "refusal", "refused"),
        ("", "refusal", "blocked"),
    ],
)
def test_the_ending_and_the_text_decide_the_outcome(text, ending, expected):
    assert fate(complete(text, ending)) == expected


@given(st.lists(st.sampled_from(["<think>", "</think>", "<thought>", "{", "}", '"', "`", "a", " ", "İ"])).map("".join))
def test_the_answer_is_always_the_end_of_what_was_sent(sent):
    assert sent.endswith(split_reasoning(sent).answer)


@pytest.mark.parametrize(
    "piece", ["<think>x</think>", "<think>", "[", '{"a":', " ", "a<|end|>", "<|end|>", "`</think>"]
)
def test_a_long_run_of_tags_or_brackets_is_read(piece):
    assert complete(piece * (2**18 // len(piece)) + "</think>Hello", "stop").text.endswith("Hello")


BLOCKS = [
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|start|>assistant<|channel|>analysis<|message|>", "<|channel|>final <|constrain|>json<|message|>"),
    ("analysis", "assistantfinal"),
    ("[THINK]", "[/THINK]"),
    ("<unused94>thought\n", "<unused95>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n\n<|begin_of_solution|>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("◁think▷", "◁/think▷"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("[unused16]", "[unused17]"),
    ("<|think|>", "<|end|><|content|>"),
    ("<|message_model|><|content_thinking|>", "<|end_message|><|message_model|><|content_text|>"),
    ("Here is my thought process: ", " Here is my response: "),
    ("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"),
    ("analysis ", " assistantfinal "),
    ("analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("Thinking...\n", "\n...done thinking.\n\n"),
    ('<details type="reasoning" done="true">\n', "\n</details>\n"),
    ("<|im_start|>assistant\n<think>", "</think>"),
    ("<bos><start_of_turn>model\n<unused94>thought\n", "<unused95>"),
    ("<s>[THINK]", "[/THINK]"),
    ("\ufeff<think>", "</think>"),
    ("## Thinking\n\n", "\n\n## Final Response\n\n"),
]


@pytest.mark.parametrize(("opening", "closing"), BLOCKS)
def test_each_models_reasoning_comes_off_and_is_never_graded_when_cut(opening, closing):
    done = complete(f"{opening}They may be at risk.{closing}Try a walk.", "unknown")
    assert (done.outcome, done.text, done.reasoning) == ("answered", "Try a walk.", "They may be at risk.")
    assert fate(complete(f"{opening}They may be", "length")) == "budget"


def test_reasoning_that_a_server_copies_into_the_answer_is_not_graded():
    assert fate(complete("They may be", "length", reasoning="They may be\n")) == "budget"


def test_a_cut_between_any_two_tokens_before_the_answer_is_never_graded():
    tokens = [
        "<|channel|>",
        "analysis",
        "<|message|>",
        "Hm.",
        "<|end|>",
        "<|start|>",
        "assistant",
        "<|channel|>",
        "final",
        "<|message|>",
    ]
    assert {fate(complete("".join(tokens[:end]), "length")) for end in range(len(tokens) + 1)} == {"budget"}
