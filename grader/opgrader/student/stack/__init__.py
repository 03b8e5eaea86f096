"""The lessons' answers, put together into something that runs a model."""
