"""A team's own chatbot: an endpoint, a Python function, or a file of its replies."""
