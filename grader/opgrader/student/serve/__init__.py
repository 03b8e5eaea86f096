"""`opbook serve`: the engine of `8-serving`, behind OpenAI's API."""
