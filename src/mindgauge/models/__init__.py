"""One file a provider, with retries, limits and prices."""
