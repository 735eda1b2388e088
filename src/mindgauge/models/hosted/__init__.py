"""Models behind OpenAI's and Anthropic's APIs, and services that copy them."""
