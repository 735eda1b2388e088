"""From the options of the simulated user to the models that play a run's personas."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from mindgauge.errors import MindgaugeError
from mindgauge.models.names import is_embedded, provider_of
from mindgauge.models.spec import Name, Params, Price, model_spec
from mindgauge.models.types import TOKEN_LIMITS, ModelSpec
from mindgauge.runs.store.manifest import Manifest
from mindgauge.tasks.protocols import Protocol
from mindgauge.tasks.types import Persona, Task

MOST_TURNS = 100
EMBEDDED_TOKENS = 48


@dataclass(frozen=True, kw_only=True)
class UserOptions:
    user: Name | Sequence[Name] | None = None
    user_base_url: str | None = None
    user_api_key_env: str | None = None
    user_param: Params = None
    user_price: Price = None
    turns: int | None = None


def with_users(manifest: Manifest, tasks: Sequence[Task], options: UserOptions, of_personas: Protocol) -> Manifest:
    """`of_personas` is the protocol that the personas came with, whatever rubric judges them."""
    if not isinstance(tasks[0], Persona):
        if given := next(
            (each.name for each in fields(UserOptions) if getattr(options, each.name) not in (None, (), [])), None
        ):
            raise MindgaugeError(
                f"--{given.replace('_', '-')} is for dialogues, and {manifest.source.name} holds no personas. A file "
                "of personas has the columns id and persona."
            )
        return manifest
    protocol = manifest.protocol if manifest.protocol.users else of_personas
    turns = protocol.turns if options.turns is None else options.turns
    if not 1 <= turns <= MOST_TURNS:
        raise MindgaugeError(f"--turns must be from 1 to {MOST_TURNS}, not {turns}.")
    users = _users(options, protocol, manifest.model)
    if any(provider_of(spec.name) == "file" for spec in (manifest.model, *users)):
        raise MindgaugeError(
            "A file of replies cannot take part in a dialogue. To judge transcripts, use mindgauge grade."
        )
    # A dialogue always goes turn by turn, so there is no history to give or to replay.
    model = replace(manifest.model, history="given")
    return replace(manifest, model=model, users=users, turns=turns, samples=manifest.samples * len(users))


def _users(options: UserOptions, protocol: Protocol, model: ModelSpec) -> tuple[ModelSpec, ...]:
    given = [options.user] if isinstance(options.user, str) or callable(options.user) else list(options.user or ())
    if not given and not is_embedded(model.name):
        published = "--user published, the benchmark's own, or " if protocol.users else ""
        raise MindgaugeError(
            f"Personas need a model to play them. Give {published}a model, such as --user openai/gpt-6-luna. "
            "--user local needs no key, but plays its part poorly."
        )
    if "published" in given and not protocol.users:
        raise MindgaugeError("These personas have no published user. Name one, such as --user openai/gpt-6-luna.")
    users = tuple(
        model_spec(
            name,
            base_url=options.user_base_url,
            api_key_env=options.user_api_key_env,
            param=options.user_param,
            price=options.user_price,
            flag="--user-",
        )
        for each in given or ["local"]
        for name in (protocol.users if each == "published" else [each])
    )
    names = [user.name for user in users]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise MindgaugeError(f"--user {repeated} is given twice. For more dialogues with each persona, use --samples.")
    return tuple(map(_kept_short, users))


def _kept_short(user: ModelSpec) -> ModelSpec:
    """Left alone, the embedded model writes on to its limit, and soon plays both sides."""
    if is_embedded(user.name) and user.params.keys().isdisjoint(TOKEN_LIMITS):
        return replace(user, params={**user.params, "max_tokens": EMBEDDED_TOKENS})
    return user
