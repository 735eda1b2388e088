from tests.fakes.server import Server
from tests.fakes.wire import Call, Fault, Raw, Say, error, events

__all__ = ["Call", "Fault", "Raw", "Say", "Server", "error", "events"]
