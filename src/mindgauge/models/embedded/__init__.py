"""Models that run inside this process, with no key. Opening one imports no numeric library and loads nothing."""

from mindgauge.models.types import Classifier, Model, ModelSpec

DEFAULT_RESPONDER = "HuggingFaceTB/SmolLM2-360M-Instruct"
DEFAULT_JUDGE = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"


def open_responder(spec: ModelSpec) -> Model:
    from mindgauge.models.embedded.responder import Responder

    return Responder(_source(spec, DEFAULT_RESPONDER), spec.params)


def open_classifier(spec: ModelSpec) -> Classifier:
    from mindgauge.models.embedded.classifier import EntailmentClassifier

    return EntailmentClassifier(_source(spec, DEFAULT_JUDGE), spec.params)


def _source(spec: ModelSpec, default: str) -> str:
    """What follows `local/`: a hub name or a folder."""
    return spec.name.partition("/")[2] or default
