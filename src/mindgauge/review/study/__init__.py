"""The user study: what people who might use a chatbot value in its replies."""
